# The variance of a local estimate is of order 1 / (N b_N) and its squared bias of order b_N^4.
# So the MISE falls as N^(-1/2) with b_N ~ N^(-1/2), and as N^(-4/5) with b_N ~ N^(-1/5).
description: The rate of convergence for a CARMA(2,1) with complex roots and compound Poisson noise.

seed: 1
replications: 200
N: [4, 16, 64, 256]
at: {span: [400, 1600], points: 101}

scenarios:
  oscillating:
    model: carma(2,1)
    curves:
      a1: 0.6 + 0.2 * sin(t / 300)
      a2: 1.5 + 0.4 * cos(t / 400)
      b0: 1 + t / 4000
    noise: {law: compound_poisson, rate: 2, jumps: {law: exponential, scale: 0.5}}

estimators:
  qml: {bandwidth: 400 / sqrt(N), mean: zero}
  whittle: {method: whittle, bandwidth: 400 / sqrt(N), mean: zero}
  qml-wide: {bandwidth: 200 / N^0.2, mean: zero}
