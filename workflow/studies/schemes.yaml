# In summary.csv, variance_ratio is the Monte Carlo variance over that of formula (13).
description: Formula (13) for least squares under (O1) with Δ = 4δ, and under (O2).

seed: 1
replications: 400
N: [16, 64]
at: {span: [400, 1600], points: 25}

scenarios:
  O1-gaussian: &o1
    curves: {a: 0.8 + 0.1 * sin(t / 300)}
    sampling: {scheme: O1, delta: 0.25 / N, lag: 1}
  O1-nig:
    <<: *o1
    noise: &nig {law: nig, alpha: 3, beta: 1, delta: 2}
  O2-gaussian: &o2
    <<: *o1
    sampling: {scheme: O2, delta: 1 / sqrt(N), lag: 1}
  O2-nig:
    <<: *o2
    noise: *nig

estimators:
  least-squares: {method: ls, kernel: rectangular, bandwidth: 400 / N^0.4, mean: zero}
