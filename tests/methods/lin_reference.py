"""The summation invariants in plain NumPy, for the tests and the benchmark."""

from numpy.lib.stride_tricks import sliding_window_view


def sliding_invariant(x, y, window=21, order="11"):
    """eta_ij from its definition, over every window down the columns of y. Computed in the arrays' own precision."""
    u, v = (sliding_window_view(values, window, axis=0) for values in (x[:, None], y))
    u, v = u - u[..., :1], v - v[..., :1]
    a, b = u[..., -1:], v[..., -1:]
    along, across = a * u + b * v, a * v - b * u
    first, *second = [along] * int(order[0]) + [across] * int(order[1])
    return (first * second[0] if second else first).sum(axis=-1)
