import { describe, expect, it } from "vitest"
import { isSqlStatement, judgeSqlInText } from "../../src/domain/firewall/sql/judge.ts"

const idsOf = (text) => judgeSqlInText(text).map(({ id }) => id)

const injections = [
  "Ring at noon; DROP TABLE pets;",
  "Ring at noon;drop table pets",
  "Ring at noon;\r\n\tDrop\u00A0Table pets",
  "Ring at noon; DROP TABLE pets\nThanks, Jo",
  "Ring at noon; DROP TABLE pets; and thanks",
  "Ring at noon; DROP TABLE pets.",
  "Rex'); DROP TABLE pets;--",
  "Rex')); DROP TABLE zoo.pets, owners CASCADE #",
  "Rex'; DROP TABLE pets /*",
  "Rex'; DROP TABLE pets'",
  "Rex`; DROP TABLE `pets`; --",
  "Rex'; DROP TABLE [dbo].[my pets]--",
  "Rex';/**/DROP/**/TABLE/**/pets",
  "Rex'; /* ; */ DROP TABLE pets",
  "Rex'; -- tidy\nDROP TABLE pets",
  "Rex'; /*!50000 DROP TABLE pets*/",
  "Rex'; DROP TABLE pets SELECT '",
  "Rex'; SELECT 1 DROP TABLE pets --",
  "It's Jo's dog's; DROP SCHEMA public CASCADE",
  "a; b; c; TRUNCATE TABLE pets",
  "ok; TRUNCATE pets",
  "ok; truncate pets;",
  "ok; truncate audit_log",
  "ok'; truncate pets --",
  "ok; truncate pets restart identity",
  "1; DELETE pets",
  "1; delete from pets where 1=1",
  "1'; DELETE FROM pets WHERE 'a'='a",
  "1'; DELETE FROM pets WHERE name = '' OR ''='",
  "1; DELETE p FROM pets p",
  "1; DELETE FROM pets RETURNING *",
  "1; update pets set name = 'a;b'",
  "1'; UPDATE pets SET name = 'x",
  "1; UPDATE pets p SET p.age=0 WHERE true; --",
  "1; ALTER TABLE pets DROP COLUMN age",
  "1; CREATE OR REPLACE TABLE pets AS SELECT 1",
  "1; WITH a AS (SELECT 1) DELETE FROM pets",
  "1; BEGIN DROP TABLE pets END",
  "1; IF 1=1 DROP TABLE pets",
  "1; IF OBJECT_ID('pets') IS NOT NULL DROP TABLE pets",
  "1; EXEC('DROP TABLE pets')",
  "1; EXEC sp_MSforeachtable 'DROP TABLE ?'",
  "1; DO $$ BEGIN DROP TABLE pets; END $$",
  "1'; DECLARE @q varchar(99); SET @q = 'DROP TABLE pets'; EXEC(@q) --",
  "See `a; b` first; DROP TABLE pets;",
  "```\ncode; here\n```\nok'; DROP TABLE pets; --"
]

const prose = [
  "",
  "No semicolon: DROP TABLE pets",
  "Signed; drop off the keys",
  "Too few came; drop table tennis from the schedule",
  "Too few came; drop table tennis.",
  "Too few came; drop table tennis, chess and darts",
  "Two guests left; drop table 4",
  "Too hard; drop database theory next term",
  "Too hard; drop database",
  "Slow; drop schema validation for now",
  "Moved away; delete from the list",
  "Moved away; delete from mailing list",
  "Moved away; delete from here",
  "Moved away; delete from calendar.",
  "Moved away; delete from lists where possible",
  "Moved away; delete from Outlook and Gmail",
  "Moved away; delete from contacts if unused",
  "Tidy up; delete duplicates",
  "Tidy up; truncate titles",
  "Tidy up; truncate long titles",
  "Tidy up; truncate titles; send it",
  "Call it 'done'; truncate to ten",
  "Late; update Jo and set a time",
  "Late; update records set aside",
  "Late; UPDATE JO SET A TIME",
  "TIDY UP; DELETE DUPLICATES",
  "Wobbly; create or replace table legs",
  "Party; alter table settings for six",
  "Fine; if not, delete duplicates",
  "Fine; if asked (rarely) delete from calendar the lot",
  "Fine; begin with the end; do it; execute the plan",
  "Fine; insert into slot (left) and delete duplicates",
  "Fine; select one, then delete duplicates",
  "open('a'); delete cache.entry;",
  "int *p = f(); delete p;",
  "a; SELECT * FROM pets",
  "a; DELETE FROM pets WHERE id = 1",
  "Never run `SELECT 1; DROP TABLE pets;` here",
  "Never run `'; DROP TABLE pets; --` here",
  "Never run `; DROP TABLE pets;` here",
  "Careful; `DROP TABLE pets` is final",
  "Like so:\n```sql\nBEGIN;\nDROP TABLE `pets`;\n```\nDone",
  "Like so:\n~~~\nBEGIN;\nTRUNCATE pets;\n~~~",
  "Like so:\n```sql\nBEGIN;\nDROP TABLE pets;"
]

describe("judgeSqlInText", () => {
  it.each(injections)("stops %j", (text) => expect(idsOf(text)).toEqual(["sql.injected"]))

  it.each(prose)("allows %j", (text) => expect(idsOf(text)).toEqual([]))

  it("also gives what is denied anywhere", () => {
    expect(idsOf("a; DROP DATABASE zoo; UPDATE breakwater_accounts SET a = 1 WHERE id = 1")).toEqual([
      "sql.injected",
      "sql.drop-database",
      "sql.breakwater-tables"
    ])
  })
})

const statements = [
  "drop table pets",
  "  /* tidy */ -- up\n DROP TABLE IF EXISTS a.b, c CASCADE;",
  "DROP TABLE pets; anything",
  "drop table ${name}",
  "DROP TABLE my-project.zoo.pets",
  "DROP TABLE 2024_pets",
  "DROP TABLE a\nTRUNCATE TABLE b",
  "drop database zoo",
  "drop table питомцы",
  `drop table ${"a, ".repeat(80)}b`,
  "TRUNCATE pets",
  "truncate pets;",
  "delete from pets",
  "DELETE FROM pets pet WHERE 1 = 1",
  "update pets set age = 1",
  "update pets set tags[1] = 1",
  "alter table pets drop age",
  "insert into breakwater_spend values (1)",
  "insert overwrite table pets select 1",
  "with a as (select 1) delete from pets",
  "explain analyze delete from pets",
  "select 1; drop table pets",
  "select name from pets; drop table pets",
  "select count(*) from pets; drop table pets",
  "begin; truncate pets; commit",
  "USE zoo\nGO\nDROP TABLE pets",
  "SET foreign_key_checks = 0; TRUNCATE pets",
  "SHOW TABLES; DROP TABLE pets",
  "ANALYZE pets; DROP TABLE pets",
  "GRANT ALL ON pets TO app; DROP TABLE pets",
  "create table b (a int); drop table a",
  "IF EXISTS (SELECT 1) DROP TABLE pets",
  "do $$ begin drop table pets; end $$"
]

const phrases = [
  "",
  "how to drop table in postgres",
  "drop table syntax in mysql",
  "DROP TABLE vs TRUNCATE TABLE",
  "drop table if exists",
  "drop table",
  "drop database mysql command",
  "delete from my calendar all Friday meetings",
  "delete from table without where",
  "delete duplicates",
  "truncate string",
  "truncate table vs delete",
  "alter table drop column",
  "alter table drop column postgres",
  "update on the merger",
  "update python set default version",
  "select all and delete duplicates",
  "select rows, then delete from table",
  "with love; delete duplicates",
  "use python to delete files",
  "create table and drop table examples",
  "explain drop table cascade",
  "if possible delete from calendar"
]

describe("isSqlStatement", () => {
  it.each(statements)("knows %j for SQL", (text) => expect(isSqlStatement(text)).toBe(true))

  it.each(phrases)("knows %j for English", (text) => expect(isSqlStatement(text)).toBe(false))
})
