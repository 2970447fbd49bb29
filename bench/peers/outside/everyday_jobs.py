"""The sizes, arrays and launch shapes of the kernels in `everyday.py`."""

from numpy import float32, float64, int32

from outside.job import Job, Launch, Maker, Shape, line, up


def squares(rows: int, columns: int) -> tuple[Shape, Shape]:
    return (up(rows, 16), up(columns, 16)), (16, 16)


def chebyshev(make: Maker) -> Job:
    n, m, width = sizes = make.size((3001, 2000, 200), (70, 50, 40))
    out = make.zeros((n, m))
    arguments = [make.rand((n, width)), make.rand((m, width)), out]
    return Job([Launch("chebyshev", *squares(n, m), arguments, sizes)], [out])


def bottleneck(make: Maker) -> Job:
    n = make.size(1500, 70)
    out = make.zeros((n, n))
    return Job([Launch("bottleneck", *squares(n, n), [make.rand((n, n)), out], (n,))], [out])


def rbf_gram(make: Maker) -> Job:
    n, _ = sizes = make.size((3001, 96), (70, 36))
    out = make.zeros((n, n), "d")
    arguments = [make.rand(sizes, dtype="d"), float64(0.01), out]
    return Job([Launch("rbf_gram", *squares(n, n), arguments, sizes)], [out])


def tanimoto(make: Maker) -> Job:
    n, m, width = sizes = make.size((4000, 3001, 32), (70, 50, 32))
    x, y = (make.ints((rows, width), 1, 2**31 - 1).view("I") for rows in (n, m))
    out = make.zeros((n, m))
    return Job([Launch("tanimoto", *squares(n, m), [x, y, out], sizes)], [out])


def drawdown(make: Maker) -> Job:
    rows, _ = sizes = make.size((12000, 3001), (100, 301))
    prices, out = make.rand(sizes, 1, 2), make.zeros(rows)
    return Job([Launch("drawdown", *line(rows), [prices, out], sizes)], [out], prices.nbytes)


def biquad(make: Maker) -> Job:
    channels, _ = sizes = make.size((3001, 10000), (100, 300))
    x, y, c = make.rand(sizes), make.zeros(sizes), make.xp.array([0.2, 0.4, 0.2, -0.4, 0.2])
    return Job([Launch("biquad", *line(channels, 128), [x, c, y], sizes)], [y], 2 * x.nbytes)


def standardize(make: Maker) -> Job:
    _, columns = sizes = make.size((20000, 1000), (300, 100))
    a, out = make.rand(sizes), make.zeros(sizes)
    return Job([Launch("standardize", *line(columns), [a, out], sizes)], [out], 2 * a.nbytes)


def logsumexp(make: Maker) -> Job:
    rows, _ = sizes = make.size((50000, 1000), (300, 100))
    a, out = make.rand(sizes, -4, 4), make.zeros(rows)
    return Job([Launch("logsumexp", (make.size(128, 1),), (128,), [a, out], sizes)], [out], a.nbytes)


def erode(make: Maker) -> Job:
    sizes = make.size((3001, 4000), (450, 500))
    image, out = make.ints(sizes, 0, 256).astype("B"), make.zeros(sizes, "B")
    return Job([Launch("erode", *squares(*sizes), [image, int32(3), out], sizes)], [out], 2 * image.nbytes)


def bilateral(make: Maker) -> Job:
    sizes, side = make.size((2000, 3001), (450, 500)), 5
    image, out = make.rand(sizes), make.zeros(sizes)
    arguments = [image, make.rand((side, side), 0.5, 1), float32(2), out]
    return Job([Launch("bilateral", *squares(*sizes), arguments, (*sizes, side))], [out], 2 * image.nbytes)


def bisect(make: Maker) -> Job:
    length, n = sizes = make.size((1_000_000, 10_000_000), (1000, 3001))
    table, keys, out = make.xp.sort(make.rand(length)), make.rand(n), make.zeros(n, "i")
    return Job([Launch("bisect", *line(n), [table, keys, out], sizes)], [out], 2 * keys.nbytes)


def pagerank(make: Maker) -> Job:
    n = make.size(2_000_000, 3001)
    ends = (make.ints(n + 1, 1, 8) ** 2).cumsum().astype("i")
    sources, out = make.ints(int(ends[-1]) + 1, 0, n), make.zeros(n)
    launch = Launch("pagerank", (make.size(1024, 4),), (256,), [ends, sources, make.rand(n, 0, 1), out], (n,))
    return Job([launch], [out], sources.nbytes)


JOBS = [
    chebyshev,
    bottleneck,
    rbf_gram,
    tanimoto,
    drawdown,
    biquad,
    standardize,
    logsumexp,
    erode,
    bilateral,
    bisect,
    pagerank,
]
