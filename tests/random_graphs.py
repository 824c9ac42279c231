"""Random programs over 3 × 3 matrices, runnable with any NumPy-like namespace."""

from hypothesis import strategies as st

STEPS = {
    "add": lambda xp, a, b: a + b,
    "subtract row": lambda xp, a, b: a - b[0],
    "multiply column": lambda xp, a, b: a * b[:, 1:2],
    "divide": lambda xp, a, b: a / (1 + b**2),
    "power": lambda xp, a, b: (1.5 + xp.sin(a)) ** xp.cos(b),
    "matmul": lambda xp, a, b: a @ b.T / 3,
    "matvec": lambda xp, a, b: a @ b[1] + b,
    "tanh": lambda xp, a, b: xp.tanh(a),
    "exp": lambda xp, a, b: xp.exp(-(a**2)),
    "log": lambda xp, a, b: xp.log(1 + a * a) + xp.log1p(b**2),
    "sqrt": lambda xp, a, b: xp.sqrt(2 + xp.cos(a)),
    "abs": lambda xp, a, b: xp.abs(a + 0.123),
    "maximum": lambda xp, a, b: xp.maximum(a, b + 0.123),
    "where": lambda xp, a, b: xp.where(a > 0.123, a, -b),
    "sum": lambda xp, a, b: xp.sum(a, axis=0) / 3 * b,
    "mean": lambda xp, a, b: a - xp.mean(b, axis=1, keepdims=True),
    "max": lambda xp, a, b: a + xp.max(b, axis=1),
    "gather": lambda xp, a, b: a[[2, 2, 0]],
    "reshape": lambda xp, a, b: xp.reshape(xp.transpose(a), (9,))[::-1].reshape(3, 3),
    "join": lambda xp, a, b: xp.concatenate([a[:1], xp.stack([b[2], a[1]])]),
}

programs = st.lists(
    st.tuples(st.sampled_from(sorted(STEPS)), st.integers(0, 3), st.integers(0, 9)),
    min_size=1,
    max_size=8,
)


def as_function(program, xp):
    def f(x, y):
        values = [y, x]  # newest first
        for step, first, second in program:
            a, b = values[first % len(values)], values[second % len(values)]
            values.insert(0, STEPS[step](xp, a, b))
        return xp.sum(xp.sin(values[0]) * x + y)

    return f
