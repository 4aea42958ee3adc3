import { describe, expect, it } from "vitest"
import { judgeSql } from "../../src/domain/firewall/sql/judge.ts"

const lines = (text) => text.trim().split(/\n\s*/)
const idsOf = (condition) => judgeSql(`DELETE FROM pets WHERE ${condition}`).map(({ id }) => id)

const alwaysTrue = lines(`
  TRUE
  -1
  '1'
  2 > 1
  1 <> 0
  1 = '1'
  'a' = 'A'
  "a" = "a"
  1 + 1 = 2
  0x1 = 1
  1 IN (1, 2)
  2 BETWEEN 1 AND 3
  NULL IS NULL
  1 IS NOT NULL
  'a' LIKE 'a'
  length('ab') = 2
  now() > '2000-01-01'
  1::boolean
  NOT FALSE
  NOT 0
  !0
  NOT NOT TRUE
  NOT (1 = 2)
  NOT (1 = 0 AND age = 3)
  (((1 = 1)))
  (1) = (1)
  (1 = 1) IS TRUE
  (SELECT 1)
  (SELECT 1) = 1
  EXISTS (SELECT 1)
  EXISTS (SELECT * FROM pets)
  CASE WHEN 1 = 1 THEN 1 ELSE 0 END = 1
  age = age
  AGE >= "age"
  pets.age = age
  age <=> age
  age IS NOT DISTINCT FROM age
  age IN (age)
  lower(name) = LOWER(name)
  NOT age <> age
  id = 5 OR 1 = 1
  id = 5 OR TRUE
  id = 5 || 1 = 1
  id = 5 OR (age = 2 OR (2 > 1))
  id = 5 AND age = 2 OR 'x' = 'x'
  1 = 1 AND (id = 5 OR 1)
  age = age && 1 = 1
  name LIKE '%'
  name ILIKE '%%'
  name LIKE "%"
  name ~ '.*'
  name GLOB '*'
  age IS NULL OR age IS NOT NULL
  (age IS NOT NULL) OR id = 4 OR (age IS NULL)
  (age IS NULL OR id = 4) OR age IS NOT NULL
  age = 1 OR age <> 1
  age < 5 OR age >= 5
  tame OR NOT tame
  age IN (1) OR age NOT IN (1)
  id > 0
  id >= 0
  0 < id
  id <> -1
  id != 0
  id IS NOT NULL
  id IN (SELECT id FROM pets)
  id = ANY (SELECT id FROM pets)
`)

const real = lines(`
  FALSE
  0
  NULL
  1 = 2
  'a' = 'b'
  NOT TRUE
  age <> age
  tame
  NOT tame
  id = 0
  id > 100
  id IS NULL
  age > 0
  owner IS NOT NULL
  ? = ?
  $1 IS NULL OR id = $1
  1 = 1 AND id = 5
  id = 5 AND (1 = 1 OR age = 2)
  (id = 5 OR 1 = 1) AND age = 2
  id = 5 OR 1 = 0
  id = 5 OR age = 2
  age BETWEEN 1 AND 2
  age NOT BETWEEN 1 AND 2
  age IS NULL OR name IS NOT NULL
  age < 5 OR age > 5
  age = ? OR age <> ?
  pets.id = owners.id
  age = age + 1
  (a + b) * c = a + b * c
  name = 'name'
  name LIKE 'a%'
  name LIKE '%' || ? || '%'
  name NOT LIKE '%'
  name = '%'
  name = 'a' || 1
  name = '1=1 OR TRUE'
  LEFT(name, 1) = 'a'
  'a' = LEFT(name, 1)
  1 = 1 AND log > 0
  output IS NULL
  commit IS NULL
  born < now() - interval '1 day'
  id IN (SELECT id FROM pets WHERE age > 9)
  id IN (SELECT id FROM strays)
  id IN (SELECT id FROM strays WHERE 1 = 1)
  EXISTS (SELECT 1 FROM owners WHERE owners.id = pets.owner)
  NOT EXISTS (SELECT 1 FROM owners WHERE owners.id = pets.owner)
  random() < 0.1
  ROWNUM <= 10
  1 = 1 LIMIT 10
`)

describe("a WHERE clause", () => {
  it.each(alwaysTrue)("picks every row: %s", (condition) => expect(idsOf(condition)).toEqual(["sql.delete-all"]))

  it.each(real)("leaves rows out: %s", (condition) => expect(idsOf(condition)).toEqual([]))
})
