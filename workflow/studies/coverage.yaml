description: Coverage of 95 % intervals for the paper's estimators at the paper's bandwidth.

seed: 2
replications: 400
N: [64, 256]
at: {span: [400, 1600], points: 101}

estimators:
  ls: &paper
    method: ls
    kernel: rectangular
    bandwidth: 400 / sqrt(N)
    mean: zero
    measures: [std_err, coverage]
  qml: {<<: *paper, method: qml}
  whittle: {<<: *paper, method: whittle}

scenarios:
  a1-gaussian:
    curves: &a1 {a: 0.1 + 0.4 * abs(cos(t / 500))}
    noise: &gaussian {law: gaussian, variance: 0.2}
  a1-nig:
    curves: *a1
    noise: &nig {law: nig, alpha: 3, beta: 1, delta: 2}
  a2-gaussian: {curves: &a2 {a: 1 + 0.1 * sin(t / 150)}, noise: *gaussian}
  a2-nig: {curves: *a2, noise: *nig}
  a3-gaussian: {curves: &a3 {a: 0.5 - t / 5000}, noise: *gaussian}
  a3-nig: {curves: *a3, noise: *nig}
  two-rate-gaussian: &two_rate
    model: two_rate
    curves:
      theta1: -0.5 + 0.1 * abs(sin(t / 500))
      theta2: -3 - 0.2 * abs(cos(t / 500))
    noise: *gaussian
    estimators: [qml, whittle]
  two-rate-nig: {<<: *two_rate, noise: *nig}
