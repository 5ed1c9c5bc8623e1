description: Size and power of the constancy test, random walks, and the choice of a model's order.

seed: 5
replications: 400
N: [1, 4]

estimators:
  constancy: {measures: [constancy]}
  order: {measures: [order, forecast]}
  default: {}

scenarios:
  constant-gaussian: &constant
    curves: {a: 0.4}
    noise: &gaussian {law: gaussian, variance: 0.2}
    estimators: [constancy]
  constant-nig:
    <<: *constant
    noise: &nig {law: nig, alpha: 3, beta: 1, delta: 2}
  constant-carma-gaussian: &carma
    <<: *constant
    model: carma(2,1)
    curves: {a1: 0.6, a2: 1.4, b0: 0.9}
  constant-carma-nig: {<<: *carma, noise: *nig}
  variance-moves-gaussian: &moves
    <<: *constant
    curves: {a: 0.4, variance: exp(sin(t / 250))}
  variance-moves-nig: {<<: *moves, noise: *nig}
  a1-gaussian: &a1
    <<: *constant
    curves: {a: 0.1 + 0.4 * abs(cos(t / 500))}
  a1-nig: {<<: *a1, noise: *nig}

  random-walk-gaussian: &walk
    curves: {a: 0}
    noise: *gaussian
    simulation: {start: zero}
    estimators: [default]
  random-walk-nig: {<<: *walk, noise: *nig}

  order-ou-gaussian: &ou
    curves: {a: 0.4 + 0.15 * sin(t / 400)}
    noise: *gaussian
    estimators: [order]
  order-ou-nig: {<<: *ou, noise: *nig}
  order-20-gaussian: &smooth
    <<: *ou
    model: carma(2,0)
    curves: {a1: 0.9 + 0.2 * sin(t / 400), a2: 0.8}
  order-20-nig: {<<: *smooth, noise: *nig}
  order-21-gaussian: &rough
    <<: *ou
    model: carma(2,1)
    curves: {a1: 0.6 + 0.1 * sin(t / 400), a2: 1.4, b0: 0.7}
  order-21-nig: {<<: *rough, noise: *nig}
