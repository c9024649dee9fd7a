-- Applies an offchart policy. It reads two tables:
--   candidates (user, item, rank, score)  each user's candidates, without items they may not get
--   policy (item, price)  policy.csv, with item read as text
-- Candidates go by rank, which may be NULL, then by score, then by item as text.
-- A user whose scores are unlike those that the policy was fitted on keeps their order. To count
-- such users, add the column `fallback` to the last SELECT.
WITH given AS (
    SELECT "user", item,
        CASE WHEN CAST(rank AS DOUBLE PRECISION) < 1e308 THEN CAST(rank AS DOUBLE PRECISION) END
            AS given_rank,
        CASE WHEN CAST(score AS DOUBLE PRECISION) < 1e308 THEN CAST(score AS DOUBLE PRECISION) END
            AS score
    FROM candidates
    WHERE "user" IS NOT NULL AND CAST(item AS TEXT) NOT IN ('-1', '-1.0')
), offered AS (
    SELECT "user", item, MIN(given_rank) AS given_rank, MAX(score) AS score
    FROM given
    WHERE score IS NULL OR score > (-3.0000000000000001e+38)
    GROUP BY "user", item
), ordered AS (
    SELECT "user", item, score,
        ROW_NUMBER() OVER (PARTITION BY "user"
            ORDER BY given_rank NULLS LAST, score DESC NULLS LAST, CAST(item AS TEXT)) AS place,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY score DESC NULLS LAST) AS by_score
    FROM offered
), placed AS (
    -- Ranks win over scores. A missing score is the lowest, and with none at all ranks stand in.
    SELECT own."user", own.item, own.place,
        COALESCE(other.score, lowest.score, LN(2e0) / LN(own.place + 1e0)) AS score
    FROM ordered AS own
    JOIN ordered AS other ON other."user" = own."user" AND other.by_score = own.place
    CROSS JOIN (SELECT MIN(score) AS score FROM offered) AS lowest
), step_0 AS (
    SELECT "user", placed.item, place, placed.score,
        COALESCE(CAST(policy.price AS DOUBLE PRECISION), 3.7029396712918685e+00) AS price
    FROM placed
    LEFT JOIN policy ON policy.item = CAST(placed.item AS TEXT)
    WHERE place <= 400
), step_1 AS (
    SELECT *,
        COUNT(CASE WHEN place <= 100 THEN 1 END) OVER (PARTITION BY "user") AS offers,
        MAX(score) OVER (PARTITION BY "user") AS top_score,
        MIN(CASE WHEN place <= 10 THEN score END) OVER (PARTITION BY "user") AS tenth_score,
        MIN(CASE WHEN place <= 100 THEN score END) OVER (PARTITION BY "user") AS last_score
    FROM step_0
), step_2 AS (
    SELECT *,
        CASE WHEN (top_score - last_score) < 2.4069176437228030e+00
            OR (top_score - last_score) > 3.6027990237841510e+02
            OR (top_score - tenth_score) / ((top_score - last_score) + 1.0000000000000000e-300) < 4.9695957548665615e-01
            OR (top_score - tenth_score) / ((top_score - last_score) + 1.0000000000000000e-300) > 1.0960731708785272e+00
            OR offers < 3.5499999999999998e+00 THEN 1 ELSE 0 END AS fallback
    FROM step_1
), step_3 AS (
    SELECT *,
        MAX(score) OVER (PARTITION BY "user")
            - MIN(CASE WHEN place <= 100 THEN score END) OVER (PARTITION BY "user") AS gap
    FROM step_2
), step_4 AS (
    SELECT *,
        score - price * SQRT(CASE WHEN gap > 2.9593014164425407e-01 THEN gap ELSE 2.9593014164425407e-01 END) AS adjusted
    FROM step_3
), step_5 AS (
    SELECT *,
        CASE WHEN fallback = 1 THEN score ELSE adjusted END AS new_score
    FROM step_4
), ranked AS (
    SELECT "user", item, fallback, new_score AS adjusted,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY new_score DESC, place) AS rank
    FROM step_5
)
SELECT "user", item, rank, adjusted AS score
FROM ranked
WHERE rank <= 10
ORDER BY "user", rank;
