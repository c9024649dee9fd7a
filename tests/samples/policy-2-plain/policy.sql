-- Applies an offchart policy. It reads two tables:
--   candidates (user, item, rank, score)  each user's candidates, without items they may not get
--   policy (item)  policy.csv, with item read as text
WITH offered AS (
    SELECT "user", item, MIN(CAST(rank AS DOUBLE PRECISION)) AS given_rank,
        MAX(CAST(score AS DOUBLE PRECISION)) AS score
    FROM candidates
    GROUP BY "user", item
), placed AS (
    SELECT "user", item, score,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY given_rank) AS place
    FROM offered
), step_0 AS (
    SELECT "user", placed.item, place, placed.score
    FROM placed
    LEFT JOIN policy ON policy.item = CAST(placed.item AS TEXT)
), step_1 AS (
    SELECT *,
        score AS adjusted
    FROM step_0
), ranked AS (
    SELECT "user", item, adjusted,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY adjusted DESC, place) AS rank
    FROM step_1
)
SELECT "user", item, rank, adjusted AS score
FROM ranked
WHERE rank <= 10
ORDER BY "user", rank;
