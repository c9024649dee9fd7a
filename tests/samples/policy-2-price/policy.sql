-- Applies an offchart policy. It reads two tables:
--   candidates (user, item, rank, score)  each user's candidates, without items they may not get
--   policy (item, price)  policy.csv, with item read as text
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
    SELECT "user", placed.item, place, placed.score,
        COALESCE(CAST(policy.price AS DOUBLE PRECISION), 2.4437898907029729e+00) AS price
    FROM placed
    LEFT JOIN policy ON policy.item = CAST(placed.item AS TEXT)
    WHERE place <= 400
), step_1 AS (
    SELECT *,
        MAX(score) OVER (PARTITION BY "user")
            - MIN(CASE WHEN place <= 100 THEN score END) OVER (PARTITION BY "user") AS gap
    FROM step_0
), step_2 AS (
    SELECT *,
        score - price * SQRT(CASE WHEN gap > 9.2413696465546410e-02 THEN gap ELSE 9.2413696465546410e-02 END) AS adjusted
    FROM step_1
), ranked AS (
    SELECT "user", item, adjusted,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY adjusted DESC, place) AS rank
    FROM step_2
)
SELECT "user", item, rank, adjusted AS score
FROM ranked
WHERE rank <= 10
ORDER BY "user", rank;
