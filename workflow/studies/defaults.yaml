description: Coverage of intervals, bands and forecasts with every default of lstat.fit.

seed: 3
replications: 400
N: [1, 4, 16]

estimators:
  default: {measures: [coverage, band, forecast]}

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
  dip-gaussian: {curves: &dip {a: 0.6 - 0.45 * exp(-((t - 1300) / 220)^2)}, noise: *gaussian}
  dip-nig: {curves: *dip, noise: *nig}
  shift-gaussian: {curves: &shift {a: 0.45 - 0.3 * tanh((t - 700) / 120)}, noise: *gaussian}
  shift-nig: {curves: *shift, noise: *nig}
  chirp-gaussian:
    curves: &chirp {a: 0.4 + 0.2 * sin((t / 600)^2), variance: 1 + t / 1000}
    noise: *gaussian
  chirp-nig: {curves: *chirp, noise: *nig}
  two-rate-gaussian: &two_rate
    model: two_rate
    curves:
      theta1: -0.5 + 0.1 * abs(sin(t / 500))
      theta2: -3 - 0.2 * abs(cos(t / 500))
    noise: *gaussian
  two-rate-nig: {<<: *two_rate, noise: *nig}
