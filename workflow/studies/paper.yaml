# Section 6 of the paper. docs/paper.md explains the three settings that follow its tables and
# not its text: the estimator of Tables 1 and 2, the factor 0.4 in a1, and the bounds.
description: >-
  The simulation study of B. Ströh, "Statistical inference for continuous-time locally stationary
  processes using stationary approximations".

seed: 1
replications: 400
N: [1, 4, 16, 64, 256]
simulation: {span: [0, 2000], start: zero}
sampling: {scheme: O1, delta: 1 / N}
at: {span: [400, 1600], points: 101}
published: paper-tables.csv

estimators:
  known-variance: &paper
    method: qml
    kernel: rectangular
    bandwidth: 400 / sqrt(N)
    mean: zero
    known: [variance]
  least-squares: {<<: *paper, method: ls, known: []}
  qml-rectangular: &boxed
    <<: *paper
    known: []
    bounds: {theta1: [-0.7, -0.1], theta2: [-5, -2]}
  qml-epanechnikov: {<<: *boxed, kernel: epanechnikov}
  whittle-rectangular: {<<: *boxed, method: whittle}
  whittle-epanechnikov: {<<: *boxed, method: whittle, kernel: epanechnikov}

scenarios:
  a1-gaussian:
    curves: &a1 {a: 0.1 + 0.4 * abs(cos(t / 500))}
    noise: &gaussian {law: gaussian, variance: 0.2}
    estimators: &ou [known-variance, least-squares]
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
  a2-nig:
    curves: *a2
    noise: *nig
    estimators: *ou
    labels: {curve: a2, noise: nig}
  a3-gaussian:
    curves: &a3 {a: 0.5 - t / 5000}
    noise: *gaussian
    estimators: *ou
    labels: {curve: a3, noise: gaussian}
  a3-nig:
    curves: *a3
    noise: *nig
    estimators: *ou
    labels: {curve: a3, noise: nig}
  two-rate-gaussian: &two_rate
    model: two_rate
    curves:
      theta1: -0.5 + 0.1 * abs(sin(t / 500))
      theta2: -3 - 0.2 * abs(cos(t / 500))
    noise: *gaussian
    estimators: [qml-rectangular, qml-epanechnikov, whittle-rectangular, whittle-epanechnikov]
    labels: {curve: two_rate, noise: gaussian}
  two-rate-nig:
    <<: *two_rate
    noise: *nig
    labels: {curve: two_rate, noise: nig}

figures:
  - name: figure1
    title: The rates a1 and a2 under NIG noise
    N: [1, 16, 256]
    points: [25, 50, 75]
    rows:
      - {scenario: a1-nig, estimator: known-variance, parameter: a}
      - {scenario: a2-nig, estimator: known-variance, parameter: a}
  - name: figure2
    kind: qq
    title: Standardised errors of least squares
    N: 256
    points: 25
    rows:
      - {scenario: a1-nig, estimator: least-squares, parameter: a}
      - {scenario: a2-nig, estimator: least-squares, parameter: a}
      - {scenario: a3-nig, estimator: least-squares, parameter: a}
  - name: figure3
    title: Quasi-maximum likelihood estimates
    N: [1, 16, 256]
    rows:
      - {scenario: two-rate-gaussian, estimator: qml-rectangular, parameter: theta1}
      - {scenario: two-rate-nig, estimator: qml-epanechnikov, parameter: theta2}
      - {scenario: two-rate-nig, estimator: qml-rectangular, parameter: variance}
  - name: figure4
    title: Whittle estimates
    N: [1, 16, 256]
    rows:
      - {scenario: two-rate-gaussian, estimator: whittle-rectangular, parameter: theta1}
      - {scenario: two-rate-nig, estimator: whittle-epanechnikov, parameter: theta2}
      - {scenario: two-rate-nig, estimator: whittle-rectangular, parameter: variance}
  - name: figure5
    kind: qq
    title: Errors of quasi-maximum likelihood
    N: 256
    points: [25, 75]
    rows:
      - {scenario: two-rate-gaussian, estimator: qml-rectangular, parameter: theta1}
      - {scenario: two-rate-nig, estimator: qml-epanechnikov, parameter: theta2}
      - {scenario: two-rate-nig, estimator: qml-rectangular, parameter: variance}
  - name: figure6
    kind: qq
    title: Errors of Whittle's estimator
    N: 256
    points: [25, 75]
    rows:
      - {scenario: two-rate-gaussian, estimator: whittle-rectangular, parameter: theta1}
      - {scenario: two-rate-nig, estimator: whittle-epanechnikov, parameter: theta2}
      - {scenario: two-rate-nig, estimator: whittle-rectangular, parameter: variance}
