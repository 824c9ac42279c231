"""Exponentials, logarithms, roots and trigonometry, element by element."""

import numpy as np

from tinygrad_lr.engine.op import Op

exp = Op("exp", np.exp, lambda g, out, x: g * out)
"""(eˣ)′ = eˣ, which the forward pass has already computed."""

expm1 = Op("expm1", np.expm1, lambda g, out, x: g * np.exp(x))
"""eˣ − 1, accurate for tiny x. Its derivative is eˣ."""

log = Op("log", np.log, lambda g, out, x: g / x)
"""(ln x)′ = 1/x."""

log1p = Op("log1p", np.log1p, lambda g, out, x: g / (1 + x))
"""ln(1 + x), accurate for tiny x. Its derivative is 1/(1 + x)."""

sqrt = Op("sqrt", np.sqrt, lambda g, out, x: g / (2 * out))
"""(√x)′ = 1/(2√x)."""

sin = Op("sin", np.sin, lambda g, out, x: g * np.cos(x))
"""(sin x)′ = cos x."""

cos = Op("cos", np.cos, lambda g, out, x: -g * np.sin(x))
"""(cos x)′ = −sin x."""
