import { wordSet } from "../../util/wordSet.ts"

/** Words that can open a statement. T-SQL needs no semicolon before one. */
export const verbs = wordSet(`
  SELECT INSERT UPDATE DELETE MERGE CREATE ALTER DROP TRUNCATE EXEC EXECUTE DECLARE PRINT BEGIN COMMIT ROLLBACK
  IF ELSE WHILE END RETURN USE GRANT REVOKE DENY WAITFOR RAISERROR THROW DBCC BACKUP CHECKPOINT GO
`)

/** Tokens that need something after them, so the next word cannot start a new statement. */
export const connectives = wordSet(`
  , = == <> != < > <= >= + - % || := SET WHERE AND OR NOT FROM JOIN INTO TABLE COLUMN BY FOR OF AFTER BEFORE SHOW
`)

/** Words that cannot be a table's name without quotes. */
export const reserved = wordSet(`
  SELECT INSERT UPDATE DELETE CREATE ALTER DROP FROM WHERE SET ON AS AND OR NOT NULL IS IN INTO TO WITH WHEN THEN ELSE
  END IF JOIN USING ORDER GROUP BY LIMIT UNION RETURNING FOR TABLE EXISTS
`)

export const comparisons = wordSet("= == <=> <> != ^= < > <= >=")
