-- Applies an offchart policy. It reads two tables:
--   candidates (user, item, rank, score)  each user's candidates, without items they may not get
--   policy (item, price, listeners, total_score, appearances, rising, lasting, age)  policy.csv, with item read as text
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
        COALESCE(CAST(policy.price AS DOUBLE PRECISION), 1.1295618489833643e-02) AS price,
        COALESCE(CAST(policy.listeners AS DOUBLE PRECISION), (0.0000000000000000e+00)) AS listeners,
        COALESCE(CAST(policy.total_score AS DOUBLE PRECISION), (0.0000000000000000e+00)) AS total_score,
        COALESCE(CAST(policy.appearances AS DOUBLE PRECISION), (0.0000000000000000e+00)) AS appearances,
        COALESCE(CAST(policy.rising AS DOUBLE PRECISION), (0.0000000000000000e+00)) AS rising,
        COALESCE(CAST(policy.lasting AS DOUBLE PRECISION), (0.0000000000000000e+00)) AS lasting,
        COALESCE(CAST(policy.age AS DOUBLE PRECISION), (0.0000000000000000e+00)) AS age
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
        CASE WHEN top_score < 2.8227814309455423e+00
            OR top_score > 3.5715166532844967e+02
            OR (top_score - last_score) < 2.4069176437228030e+00
            OR (top_score - last_score) > 3.6027990237841510e+02
            OR last_score / (ABS(top_score) + ABS(last_score) + 1.0000000000000000e-300) < (-1.2092435188271997e-02)
            OR last_score / (ABS(top_score) + ABS(last_score) + 1.0000000000000000e-300) > 1.2635837586797313e-01
            OR (top_score - tenth_score) / ((top_score - last_score) + 1.0000000000000000e-300) < 4.9695957548665615e-01
            OR (top_score - tenth_score) / ((top_score - last_score) + 1.0000000000000000e-300) > 1.0960731708785272e+00
            OR offers < 3.5499999999999998e+00 THEN 1 ELSE 0 END AS fallback
    FROM step_1
), step_3 AS (
    SELECT *,
        CAST(CASE
            WHEN score < 3.4117297353927251e-01 THEN 1.0098261313780816e+00
            WHEN score < 4.7238793924423295e-01 THEN 1.0300451784313878e+00
            WHEN score < 5.5504446614984471e-01 THEN 1.0509595345802580e+00
            WHEN score < 6.6448976697766193e-01 THEN 1.0723206615796261e+00
            WHEN score < 7.8227252028707961e-01 THEN 1.0938577467240100e+00
            WHEN score < 8.6387779412344168e-01 THEN 1.1158689068253616e+00
            WHEN score < 9.4753538950310379e-01 THEN 1.1383754832351614e+00
            WHEN score < 1.0657220768956597e+00 THEN 1.1614002916333148e+00
            WHEN score < 1.1380950223632664e+00 THEN 1.1849677610372280e+00
            WHEN score < 1.2267051045321737e+00 THEN 1.2087784097309466e+00
            WHEN score < 1.3341955938052599e+00 THEN 1.2331698628551058e+00
            WHEN score < 1.4758141449881024e+00 THEN 1.2581711650605230e+00
            WHEN score < 1.5830939837088802e+00 THEN 1.2834626569090726e+00
            WHEN score < 1.6900131463429142e+00 THEN 1.3094104428649693e+00
            WHEN score < 1.8191325346631086e+00 THEN 1.3360494930089142e+00
            WHEN score < 1.9483627295808759e+00 THEN 1.3630376377265612e+00
            WHEN score < 2.0590068649958706e+00 THEN 1.3903838439722436e+00
            WHEN score < 2.1809606471074847e+00 THEN 1.4180974149095884e+00
            WHEN score < 2.3187350606999035e+00 THEN 1.4466009732337104e+00
            WHEN score < 2.4196603246652524e+00 THEN 1.4759408816316992e+00
            WHEN score < 2.5629261602735789e+00 THEN 1.5057293997497481e+00
            WHEN score < 2.6592612870121868e+00 THEN 1.5359808169031868e+00
            WHEN score < 2.8259389250081006e+00 THEN 1.5671760069811251e+00
            WHEN score < 2.9340110012370815e+00 THEN 1.5988946423137560e+00
            WHEN score < 3.1040305295113653e+00 THEN 1.6311555045319774e+00
            WHEN score < 3.2794224592878551e+00 THEN 1.6639784459692883e+00
            WHEN score < 3.5012945076785842e+00 THEN 1.6973844750354605e+00
            WHEN score < 3.6579921346915341e+00 THEN 1.7319451501009278e+00
            WHEN score < 3.8185787342741362e+00 THEN 1.7671738419846719e+00
            WHEN score < 4.0067208209466374e+00 THEN 1.8025091138199207e+00
            WHEN score < 4.2215350853890845e+00 THEN 1.8385274130090765e+00
            WHEN score < 4.3517863615326151e+00 THEN 1.8758916597539443e+00
            WHEN score < 4.5763815426291181e+00 THEN 1.9140469508232365e+00
            WHEN score < 4.7415101187275859e+00 THEN 1.9523452154693866e+00
            WHEN score < 4.9126607633372590e+00 THEN 1.9914563455860126e+00
            WHEN score < 5.0994044210654206e+00 THEN 2.0321596386995164e+00
            WHEN score < 5.2595547767401598e+00 THEN 2.0730434551109229e+00
            WHEN score < 5.5393924736876183e+00 THEN 2.1148641449671617e+00
            WHEN score < 5.7540914758811441e+00 THEN 2.1576690334809872e+00
            WHEN score < 5.9465985440910698e+00 THEN 2.2006309667245865e+00
            WHEN score < 6.2310528907179483e+00 THEN 2.2455218072388083e+00
            WHEN score < 6.5188425683180320e+00 THEN 2.2915609380363504e+00
            WHEN score < 6.8494238359720754e+00 THEN 2.3378062661265964e+00
            WHEN score < 7.0742280805436133e+00 THEN 2.3841824279167474e+00
            WHEN score < 7.3679994601951186e+00 THEN 2.4317075697795922e+00
            WHEN score < 7.6891011524935999e+00 THEN 2.4804424257440378e+00
            WHEN score < 8.0755532867712851e+00 THEN 2.5304528463186995e+00
            WHEN score < 8.2911025722943617e+00 THEN 2.5818104059933771e+00
            WHEN score < 8.7293309466408182e+00 THEN 2.6345931055712963e+00
            WHEN score < 9.1378453719927677e+00 THEN 2.6874565951283644e+00
            WHEN score < 9.5871698518617148e+00 THEN 2.7402547806953352e+00
            WHEN score < 9.8548386247089557e+00 THEN 2.7959967637035703e+00
            WHEN score < 1.0355435925451738e+01 THEN 2.8533425311740430e+00
            WHEN score < 1.0832418557728371e+01 THEN 2.9106001464425741e+00
            WHEN score < 1.1225676469458980e+01 THEN 2.9694406464655074e+00
            WHEN score < 1.1651342543626644e+01 THEN 3.0299469040751403e+00
            WHEN score < 1.2233642477339160e+01 THEN 3.0900686342541226e+00
            WHEN score < 1.2636460680219500e+01 THEN 3.1517622032594623e+00
            WHEN score < 1.3068322082089496e+01 THEN 3.2150893372107356e+00
            WHEN score < 1.3522216494263708e+01 THEN 3.2801122371419869e+00
            WHEN score < 1.4011566059001806e+01 THEN 3.3468927183459973e+00
            WHEN score < 1.4507602732164713e+01 THEN 3.4125368227913189e+00
            WHEN score < 1.5028364284779277e+01 THEN 3.4796351562944885e+00
            WHEN score < 1.5567599752036724e+01 THEN 3.5515615738319495e+00
            WHEN score < 1.6456633794978437e+01 THEN 3.6217658325051971e+00
            WHEN score < 1.7379544981970660e+01 THEN 3.6933594856922065e+00
            WHEN score < 1.8459486309054007e+01 THEN 3.7704767890366382e+00
            WHEN score < 1.9112326923574624e+01 THEN 3.8449093838194073e+00
            WHEN score < 2.0039442488504548e+01 THEN 3.9204169363275514e+00
            WHEN score < 2.0855036938352384e+01 THEN 3.9967899151121258e+00
            WHEN score < 2.1622247943891050e+01 THEN 4.0737509562482543e+00
            WHEN score < 2.2245638190436534e+01 THEN 4.1571325651873074e+00
            WHEN score < 2.2990097081645551e+01 THEN 4.2413246564076541e+00
            WHEN score < 2.3650698007989426e+01 THEN 4.3258820444357173e+00
            WHEN score < 2.4749851014480843e+01 THEN 4.4102231928694691e+00
            WHEN score < 2.6561620860063833e+01 THEN 4.4936048018085195e+00
            WHEN score < 2.7335500964735083e+01 THEN 4.5845765800142448e+00
            WHEN score < 2.9046583641486574e+01 THEN 4.6741887387039345e+00
            WHEN score < 3.1032659837606523e+01 THEN 4.7612001156935602e+00
            WHEN score < 3.4138729541618709e+01 THEN 4.8565102954978867e+00
            WHEN score < 3.5734668303979021e+01 THEN 4.9618708111557144e+00
            WHEN score < 3.6597366018598883e+01 THEN 5.0641496602761320e+00
            WHEN score < 3.8656613739565927e+01 THEN 5.1609994862660473e+00
            WHEN score < 3.8720189851247582e+01 THEN 5.2495528836074952e+00
            WHEN score < 3.9856162121190849e+01 THEN 5.3467166320611463e+00 ELSE 6.0604830998238297e+00 END AS DOUBLE PRECISION) AS own_size
    FROM step_2
), step_4 AS (
    SELECT *,
        MAX(own_size) OVER (PARTITION BY "user") AS best_size,
        MAX(own_size) OVER (PARTITION BY "user")
            - MIN(CASE WHEN place <= 100 THEN own_size END) OVER (PARTITION BY "user") AS own_gap,
        AVG(CASE WHEN place <= 10 THEN LN(1 + listeners) END) OVER (PARTITION BY "user") AS mainstream,
        CAST(COUNT(*) OVER (PARTITION BY "user") AS DOUBLE PRECISION) AS choice
    FROM step_3
), step_5 AS (
    SELECT *,
        CASE WHEN own_gap > 1.0000000000000000e-03 THEN own_gap ELSE 1.0000000000000000e-03 END AS gap
    FROM step_4
), step_6 AS (
    SELECT *,
        (LN(CAST(place AS DOUBLE PRECISION)) - 2.0782222755683799e+00) / 8.0432080178828680e-01 AS z_rank,
        (CASE WHEN (own_size - best_size) / gap > -3 THEN (own_size - best_size) / gap ELSE -3 END - (-7.1123296397588864e-01)) / 2.8080845870416393e-01 AS z_behind,
        (LN(own_size) - 5.9514036397776349e-01) / 4.1710997704125291e-01 AS z_score,
        (LN(gap) - 1.1796504613543564e+00) / 3.2661514275685433e-01 AS z_gap,
        (LN(best_size) - 1.4689238283091377e+00) / 2.4170235149448818e-01 AS z_best,
        (mainstream - 2.8114823467527055e+00) / 2.8292783653306519e-01 AS z_mainstream,
        (LN(choice) - 2.9513146852250136e+00) / 1.0000000000000000e+00 AS z_choice,
        (LN(own_size * (appearances + 1) / (total_score + 1.9935286410595161e+00)) - (-7.5605307394568083e-02)) / 3.8194616166029471e-01 AS z_surprise,
        (LN(total_score + 1.9935286410595161e+00) - 5.0946569290826220e+00) / 9.5283737477737676e-02 AS z_total,
        (LN(1 + listeners) - 2.5148451579710955e+00) / 9.0195210449863683e-01 AS z_listeners,
        (LN(rising + 2.9999999999999999e-01) - 7.3265964062642430e-01) / 7.4614873305871443e-01 AS z_rising,
        (LN(lasting + 2.9999999999999999e-01) - 1.9068719072461104e+00) / 8.9861787139709204e-01 AS z_lasting,
        (LN(1 + age) - 4.2280907190720116e+00) / 3.6001738017498786e-01 AS z_age
    FROM step_5
), step_7 AS (
    SELECT *,
        CASE WHEN z_rank > 4 THEN 4 ELSE CASE WHEN z_rank > -4 THEN z_rank ELSE -4 END END AS f_rank,
        CASE WHEN z_behind > 4 THEN 4 ELSE CASE WHEN z_behind > -4 THEN z_behind ELSE -4 END END AS f_behind,
        CASE WHEN z_score > 4 THEN 4 ELSE CASE WHEN z_score > -4 THEN z_score ELSE -4 END END AS f_score,
        CASE WHEN z_gap > 4 THEN 4 ELSE CASE WHEN z_gap > -4 THEN z_gap ELSE -4 END END AS f_gap,
        CASE WHEN z_best > 4 THEN 4 ELSE CASE WHEN z_best > -4 THEN z_best ELSE -4 END END AS f_best,
        CASE WHEN z_mainstream > 4 THEN 4 ELSE CASE WHEN z_mainstream > -4 THEN z_mainstream ELSE -4 END END AS f_mainstream,
        CASE WHEN z_choice > 4 THEN 4 ELSE CASE WHEN z_choice > -4 THEN z_choice ELSE -4 END END AS f_choice,
        CASE WHEN z_surprise > 4 THEN 4 ELSE CASE WHEN z_surprise > -4 THEN z_surprise ELSE -4 END END AS f_surprise,
        CASE WHEN z_total > 4 THEN 4 ELSE CASE WHEN z_total > -4 THEN z_total ELSE -4 END END AS f_total,
        CASE WHEN z_listeners > 4 THEN 4 ELSE CASE WHEN z_listeners > -4 THEN z_listeners ELSE -4 END END AS f_listeners,
        CASE WHEN z_rising > 4 THEN 4 ELSE CASE WHEN z_rising > -4 THEN z_rising ELSE -4 END END AS f_rising,
        CASE WHEN z_lasting > 4 THEN 4 ELSE CASE WHEN z_lasting > -4 THEN z_lasting ELSE -4 END END AS f_lasting,
        CASE WHEN z_age > 4 THEN 4 ELSE CASE WHEN z_age > -4 THEN z_age ELSE -4 END END AS f_age
    FROM step_6
), step_8 AS (
    SELECT *,
        (-5.3029999999999999e+00)
            + (-1.3600000000000001e-01) * f_rank
            + 1.4999999999999999e-02 * f_behind
            + 4.1999999999999998e-01 * f_score
            + 3.3800000000000002e-01 * f_listeners
            + (-1.3300000000000001e-01) * f_total
            + 5.7599999999999996e-01 * f_surprise
            + 3.5499999999999998e-01 * f_gap
            + (-3.5099999999999998e-01) * f_best
            + 1.7999999999999999e-02 * f_mainstream
            + (-2.8000000000000001e-02) * f_choice
            + (-2.1999999999999999e-02) * f_rank * f_rank
            + (0.0000000000000000e+00) * f_rank * f_score
            + 1.0600000000000000e-01 * f_rank * f_listeners
            + (-1.1200000000000000e-01) * f_rank * f_surprise
            + 5.9999999999999998e-02 * f_behind * f_listeners
            + 8.1000000000000003e-02 * f_score * f_score
            + (-2.1999999999999999e-02) * f_score * f_listeners
            + (-2.6200000000000001e-01) * f_score * f_total
            + 1.0000000000000000e-02 * f_score * f_gap
            + (-2.1000000000000001e-02) * f_score * f_mainstream
            + (-3.5000000000000003e-02) * f_score * f_choice
            + 1.2000000000000000e-01 * f_listeners * f_listeners
            + 2.8000000000000001e-02 * f_listeners * f_surprise
            + (-8.2000000000000003e-02) * f_listeners * f_gap
            + 1.6800000000000001e-01 * f_listeners * f_best
            + 4.0000000000000001e-02 * f_listeners * f_mainstream
            + (-1.4199999999999999e-01) * f_listeners * f_choice
            + 2.3000000000000000e-02 * f_total * f_total
            + (-7.0000000000000001e-03) * f_total * f_mainstream
            + 1.1200000000000000e-01 * f_total * f_choice
            + (-4.5999999999999999e-02) * f_surprise * f_surprise
            + 5.0999999999999997e-02 * f_surprise * f_choice
            + (-3.7999999999999999e-02) * f_mainstream * f_mainstream
            + (-1.7999999999999999e-02) * f_mainstream * f_choice
            + 2.0000000000000001e-01 * f_rising
            + (-1.0000000000000001e-01) * f_lasting
            + (-1.0000000000000001e-01) * f_age AS log_odds
    FROM step_7
), step_9 AS (
    SELECT *,
        1 / (1 + EXP(CASE WHEN -log_odds > 600 THEN 600 ELSE CASE WHEN -log_odds > -600 THEN -log_odds ELSE -600 END END)) - price AS adjusted
    FROM step_8
), step_10 AS (
    SELECT *,
        CASE WHEN fallback = 1 THEN score ELSE adjusted END AS new_score
    FROM step_9
), ranked AS (
    SELECT "user", item, fallback, new_score AS adjusted,
        ROW_NUMBER() OVER (PARTITION BY "user" ORDER BY new_score DESC, place) AS rank
    FROM step_10
)
SELECT "user", item, rank, adjusted AS score
FROM ranked
WHERE rank <= 10
ORDER BY "user", rank;
