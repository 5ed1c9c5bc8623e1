# The paper's study as its text describes it, where that differs from paper.yaml. See docs/paper.md.
description: Table 1 with the factor 0.5 in a1, and Table 3 with wide bounds.

seed: 1
replications: 400
N: [1, 4, 16, 64, 256]
simulation: {span: [0, 2000], start: zero}
at: {span: [400, 1600], points: 101}
published: paper-tables.csv

estimators:
  known-variance: &paper
    {kernel: rectangular, bandwidth: 400 / sqrt(N), mean: zero, known: [variance]}
  wide-bounds:
    <<: *paper
    known: []
    bounds: {theta1: [-0.99, -0.01], theta2: [-10, -1.01]}

scenarios:
  a1-gaussian: &a1
    curves: {a: 0.1 + 0.5 * abs(cos(t / 500))}
    noise: &gaussian {law: gaussian, variance: 0.2}
    estimators: [known-variance]
    labels: {curve: a1, noise: gaussian}
  a1-nig:
    <<: *a1
    noise: {law: nig, alpha: 3, beta: 1, delta: 2}
    labels: {curve: a1, noise: nig}
  two-rate-gaussian:
    model: two_rate
    curves:
      theta1: -0.5 + 0.1 * abs(sin(t / 500))
      theta2: -3 - 0.2 * abs(cos(t / 500))
    noise: *gaussian
    estimators: [wide-bounds]
    labels: {curve: two_rate, noise: gaussian}
