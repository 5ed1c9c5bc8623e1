description: The estimators of Tables 1 and 3 with the automatic bandwidth in place of the paper's.

seed: 4
replications: 400
N: [1, 4, 16, 64, 256]
simulation: {start: zero}
at: {span: [400, 1600], points: 101}
published: paper-tables.csv

estimators:
  known-variance: {kernel: rectangular, mean: zero, known: [variance]}
  boxed:
    kernel: rectangular
    mean: zero
    bounds: {theta1: [-0.7, -0.1], theta2: [-5, -2]}

scenarios:
  a1-gaussian:
    curves: &a1 {a: 0.1 + 0.4 * abs(cos(t / 500))}
    noise: &gaussian {law: gaussian, variance: 0.2}
    estimators: &ou [known-variance]
    labels: {curve: a1, noise: gaussian}
  a1-nig:
    curves: *a1
    noise: &nig {law: nig, alpha: 3, beta: 1, delta: 2}
    estimators: *ou
    labels: {curve: a1, noise: nig}
  a2-gaussian:
    curves: &a2 {a: 1 + 0.1 * sin(t / 150)}
    noise: *gaussian
    estimators: *ou
    labels: {curve: a2, noise: gaussian}
  a2-nig: {curves: *a2, noise: *nig, estimators: *ou, labels: {curve: a2, noise: nig}}
  a3-gaussian:
    curves: &a3 {a: 0.5 - t / 5000}
    noise: *gaussian
    estimators: *ou
    labels: {curve: a3, noise: gaussian}
  a3-nig: {curves: *a3, noise: *nig, estimators: *ou, labels: {curve: a3, noise: nig}}
  two-rate-gaussian: &two_rate
    model: two_rate
    curves:
      theta1: -0.5 + 0.1 * abs(sin(t / 500))
      theta2: -3 - 0.2 * abs(cos(t / 500))
    noise: *gaussian
    estimators: [boxed]
    labels: {curve: two_rate, noise: gaussian}
  two-rate-nig: {<<: *two_rate, noise: *nig, labels: {curve: two_rate, noise: nig}}
