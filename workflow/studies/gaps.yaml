description: The default fit under missing values, irregular times and measurement noise.

seed: 6
replications: 400
N: [2]

estimators:
  default: {measures: [coverage, band]}

scenarios:
  complete: &base
    curves: {a: 0.25 + t / 10000}
    noise: {law: nig, alpha: 3, beta: 1, delta: 2}
  missing: {<<: *base, sampling: {gaps: {fraction: 0.3}}}
  blocks: {<<: *base, sampling: {gaps: {fraction: 0.3, length: 60}}}
  poisson: {<<: *base, sampling: {times: poisson}}
  noisy: {<<: *base, sampling: {measurement_noise: 0.5}}
