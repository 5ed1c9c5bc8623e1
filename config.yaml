# A small Monte Carlo study that uses every stage and estimator. docs/config.md lists all keys.
description: Least squares, quasi-likelihood and Whittle estimates of slowly changing rates.

seed: 1
replications: 100
N: [1, 4, 16]                # the dynamics run N times as fast as the curves change

simulation:
  span: [0, 2000]            # in rescaled time t

sampling:
  scheme: O1
  delta: 1 / N               # δ_N: one observation for each unit of the dynamics' time

at: {span: [400, 1600], points: 101}   # where to estimate

scenarios:                   # curves are numbers, formulas in t, tables, or FILE.py:FUNCTION
  ou-gaussian:
    model: ou
    curves: {a: 0.1 + 0.4 * abs(cos(t / 500))}
    noise: {law: gaussian, variance: 0.2}
  ou-nig:
    model: ou
    curves: {a: 1 + 0.1 * sin(t / 150)}
    noise: {law: nig, alpha: 3, beta: 1, delta: 2}
  two-rate:
    model: two_rate
    curves:
      theta1: -0.5 + 0.1 * abs(sin(t / 500))
      theta2: -3 - 0.2 * abs(cos(t / 500))
    noise: {law: gaussian, variance: 0.2}
    estimators: [qml, whittle]   # least squares fits only the OU model

estimators:                  # each is a call of lstat.fit; bandwidth is b_N, or auto
  least-squares:
    method: ls
    kernel: rectangular
    bandwidth: 400 / sqrt(N)
    mean: zero
  qml:
    method: qml
    kernel: epanechnikov
    bandwidth: 400 / sqrt(N)
    mean: zero
    # measures: [coverage, constancy]
  whittle:
    method: whittle
    kernel: epanechnikov
    bandwidth: 400 / sqrt(N)
    mean: zero
