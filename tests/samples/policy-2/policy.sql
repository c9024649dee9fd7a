-- Applies an offchart policy. It reads two tables:
--   candidates (user, item, rank, score)  each user's candidates, without items they may not get
--   policy (item, price, listeners, total_score, appearances)  policy.csv, with item read as text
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
        COALESCE(CAST(policy.price AS DOUBLE PRECISION), 5.8198514936337337e-03) AS price,
        COALESCE(CAST(policy.listeners AS DOUBLE PRECISION), (0.0000000000000000e+00)) AS listeners,
        COALESCE(CAST(policy.total_score AS DOUBLE PRECISION), (0.0000000000000000e+00)) AS total_score,
        COALESCE(CAST(policy.appearances AS DOUBLE PRECISION), (0.0000000000000000e+00)) AS appearances
    FROM placed
    LEFT JOIN policy ON policy.item = CAST(placed.item AS TEXT)
    WHERE place <= 400
), step_1 AS (
    SELECT *,
        CASE WHEN (score - (0.0000000000000000e+00)) / 1.0545612059556737e+01 > 1.0000000000000000e-04 THEN (score - (0.0000000000000000e+00)) / 1.0545612059556737e+01 ELSE 1.0000000000000000e-04 END AS own_size
    FROM step_0
), step_2 AS (
    SELECT *,
        MAX(own_size) OVER (PARTITION BY "user") AS best_size,
        MAX(own_size) OVER (PARTITION BY "user")
            - MIN(CASE WHEN place <= 100 THEN own_size END) OVER (PARTITION BY "user") AS own_gap,
        AVG(CASE WHEN place <= 10 THEN LN(1 + listeners) END) OVER (PARTITION BY "user") AS mainstream,
        CAST(COUNT(*) OVER (PARTITION BY "user") AS DOUBLE PRECISION) AS choice
    FROM step_1
), step_3 AS (
    SELECT *,
        CASE WHEN own_gap > 1.0000000000000000e-03 THEN own_gap ELSE 1.0000000000000000e-03 END AS gap
    FROM step_2
), step_4 AS (
    SELECT *,
        (LN(CAST(place AS DOUBLE PRECISION)) - 1.2829734847309451e+00) / 6.7835958044540923e-01 AS z_rank,
        (CASE WHEN (own_size - best_size) / gap > -3 THEN (own_size - best_size) / gap ELSE -3 END - (-6.6560934908994362e-01)) / 3.5812975126823737e-01 AS z_behind,
        (LN(own_size) - (-1.8521794074849993e+00)) / 1.1980202703195248e+00 AS z_score,
        (LN(1 + listeners) - 1.4106284608041486e+00) / 6.8789149679897921e-01 AS z_listeners,
        (LN(total_score + 3.0812138896436847e-01) - 1.4128897336501727e+00) / 5.9343907299660781e-01 AS z_total,
        (LN(own_size * (appearances + 1) / (total_score + 3.0812138896436847e-01)) - (-5.0043573937864838e-01)) / 1.0941433105327534e+00 AS z_surprise,
        (LN(gap) - (-2.6283627386501834e-01)) / 6.3771053279536982e-01 AS z_gap,
        (LN(best_size) - (-2.2009940685361423e-01)) / 6.2068697389667915e-01 AS z_best,
        (mainstream - 1.4106284608041482e+00) / 2.0655396887813907e-01 AS z_mainstream,
        (LN(choice) - 2.0213957102273645e+00) / 2.5759059082888996e-01 AS z_choice
    FROM step_3
), step_5 AS (
    SELECT *,
        CASE WHEN z_rank > 4 THEN 4 ELSE CASE WHEN z_rank > -4 THEN z_rank ELSE -4 END END AS f_rank,
        CASE WHEN z_behind > 4 THEN 4 ELSE CASE WHEN z_behind > -4 THEN z_behind ELSE -4 END END AS f_behind,
        CASE WHEN z_score > 4 THEN 4 ELSE CASE WHEN z_score > -4 THEN z_score ELSE -4 END END AS f_score,
        CASE WHEN z_listeners > 4 THEN 4 ELSE CASE WHEN z_listeners > -4 THEN z_listeners ELSE -4 END END AS f_listeners,
        CASE WHEN z_total > 4 THEN 4 ELSE CASE WHEN z_total > -4 THEN z_total ELSE -4 END END AS f_total,
        CASE WHEN z_surprise > 4 THEN 4 ELSE CASE WHEN z_surprise > -4 THEN z_surprise ELSE -4 END END AS f_surprise,
        CASE WHEN z_gap > 4 THEN 4 ELSE CASE WHEN z_gap > -4 THEN z_gap ELSE -4 END END AS f_gap,
        CASE WHEN z_best > 4 THEN 4 ELSE CASE WHEN z_best > -4 THEN z_best ELSE -4 END END AS f_best,
        CASE WHEN z_mainstream > 4 THEN 4 ELSE CASE WHEN z_mainstream > -4 THEN z_mainstream ELSE -4 END END AS f_mainstream,
        CASE WHEN z_choice > 4 THEN 4 ELSE CASE WHEN z_choice > -4 THEN z_choice ELSE -4 END END AS f_choice
    FROM step_4
), step_6 AS (
    SELECT *,
        (-5.3449999999999998e+00)
            + (-8.6999999999999994e-02) * f_rank
            + 3.6999999999999998e-02 * f_behind
            + 6.3200000000000001e-01 * f_score
            + 4.0100000000000002e-01 * f_listeners
            + (-2.2900000000000001e-01) * f_total
            + 6.1699999999999999e-01 * f_surprise
            + 2.7100000000000002e-01 * f_gap
            + (-4.9199999999999999e-01) * f_best
            + 3.5999999999999997e-02 * f_mainstream
            + (-1.2000000000000000e-02) * f_choice
            + (-1.2999999999999999e-02) * f_rank * f_rank
            + 4.9000000000000002e-02 * f_rank * f_score
            + 2.9999999999999999e-02 * f_rank * f_listeners
            + (-1.5200000000000000e-01) * f_rank * f_surprise
            + 4.0000000000000001e-03 * f_behind * f_listeners
            + 2.2200000000000000e-01 * f_score * f_score
            + 3.5000000000000003e-02 * f_score * f_listeners
            + (-3.8400000000000001e-01) * f_score * f_total
            + 1.7999999999999999e-02 * f_score * f_gap
            + (-2.0000000000000000e-02) * f_score * f_mainstream
            + (-5.5000000000000000e-02) * f_score * f_choice
            + 1.2700000000000000e-01 * f_listeners * f_listeners
            + (-1.0000000000000000e-03) * f_listeners * f_surprise
            + (-9.9000000000000005e-02) * f_listeners * f_gap
            + 1.9400000000000001e-01 * f_listeners * f_best
            + 3.1000000000000000e-02 * f_listeners * f_mainstream
            + (-6.8000000000000005e-02) * f_listeners * f_choice
            + 7.0000000000000001e-03 * f_total * f_total
            + 6.0000000000000001e-03 * f_total * f_mainstream
            + 7.8000000000000000e-02 * f_total * f_choice
            + (-1.3300000000000001e-01) * f_surprise * f_surprise
            + 3.6999999999999998e-02 * f_surprise * f_choice
            + (-3.2000000000000001e-02) * f_mainstream * f_mainstream
            + 2.0000000000000000e-02 * f_mainstream * f_choice AS log_odds
    FROM step_5
), step_7 AS (
    SELECT *,
        1 / (1 + EXP(CASE WHEN -log_odds > 600 THEN 600 ELSE CASE WHEN -log_odds > -600 THEN -log_odds ELSE -600 END END)) - price AS adjusted
    FROM step_6
), ranked AS (
    SELECT "user", item, adjusted,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY adjusted DESC, place) AS rank
    FROM step_7
)
SELECT "user", item, rank, adjusted AS score
FROM ranked
WHERE rank <= 10
ORDER BY "user", rank;
