"""The sizes, arrays and launch shapes of the kernels in `polybench.py`."""

from numpy import float32, int32

from outside.job import Job, Launch, Library, Maker, line, plane

ALPHA, BETA = float32(1.5), float32(0.75)


def gemm(make: Maker) -> Job:
    n = make.size(2048, 128)
    a, b, c = (make.rand((n, n)) for _ in range(3))
    best = Library(lambda _, a, b, c: c.addmm_(a, b, beta=0.75, alpha=1.5), [a, b, c])
    launch = Launch("gemm", *plane(n), [int32(n), ALPHA, BETA, a.ravel(), b.ravel(), c.ravel()])
    return Job([launch], [c], library=best)


def syrk(make: Maker) -> Job:
    n = make.size(2048, 128)
    a, c = make.rand((n, n)), make.rand((n, n))
    best = Library(lambda _, a, c: c.addmm_(a, a.T, beta=0.75, alpha=1.5), [a, c])
    return Job([Launch("syrk", *plane(n), [int32(n), ALPHA, BETA, a.ravel(), c.ravel()])], [c], library=best)


def syr2k(make: Maker) -> Job:
    n = make.size(2048, 128)
    a, b, c = (make.rand((n, n)) for _ in range(3))
    best = Library(
        lambda _, a, b, c: c.addmm_(a, b.T, beta=0.75, alpha=1.5).addmm_(b, a.T, alpha=1.5), [a, b, c]
    )
    launch = Launch("syr2k", *plane(n), [int32(n), ALPHA, BETA, a.ravel(), b.ravel(), c.ravel()])
    return Job([launch], [c], library=best)


def atax_rows(make: Maker) -> Job:
    n = make.size(8192, 512)
    a, x, y = make.rand((n, n)), make.rand(n), make.rand(n)
    launch = Launch("atax_rows", *line(n), [int32(n), a.ravel(), x, y])
    return Job([launch], [y], a.nbytes, Library(lambda _, a, x: a @ x, [a, x]))


def atax_cols(make: Maker) -> Job:
    n = make.size(8192, 512)
    a, x, y = make.rand((n, n)), make.rand(n), make.rand(n)
    launch = Launch("atax_cols", *line(n), [int32(n), a.ravel(), x, y])
    return Job([launch], [y], a.nbytes, Library(lambda _, a, x: x @ a, [a, x]))


def gesummv(make: Maker) -> Job:
    n = make.size(8192, 512)
    a, b, x, tmp, y = make.rand((n, n)), make.rand((n, n)), make.rand(n), make.zeros(n), make.zeros(n)
    best = Library(lambda _, a, b, x: (a @ x).addmv_(b, x, beta=1.5, alpha=0.75), [a, b, x])
    launch = Launch("gesummv", *line(n), [int32(n), ALPHA, BETA, a.ravel(), b.ravel(), x, tmp, y])
    return Job([launch], [y, tmp], 2 * a.nbytes, best)


def covariance(make: Maker) -> Job:
    n = make.size(1024, 128)
    data, cov = make.rand((n, n)), make.rand(n * n)
    launch = Launch("covariance", *line(n), [int32(n), data.ravel(), cov])
    return Job([launch], [cov], library=Library(lambda _, d: d.T @ d, [data]))


def conv2d(make: Maker) -> Job:
    n = make.size(8192, 128)
    a, b = make.rand(n * n), make.zeros(n * n)
    return Job([Launch("conv2d", *plane(n), [int32(n), a, b])], [b], 2 * a.nbytes)


def fdtd2d(make: Maker) -> Job:
    n = make.size(8192, 128)
    source, ex, ey, hz = make.rand(500), make.rand(n * n), make.rand(n * n), make.rand(n * n)
    steps = [Launch("fdtd_ey", *plane(n), [int32(n), source, ey, hz, int32(t)]) for t in (16, 17)]
    rest = [
        Launch("fdtd_ex", *plane(n), [int32(n), ex, hz]),
        Launch("fdtd_hz", *plane(n), [int32(n), ex, ey, hz]),
    ]
    return Job([steps[1], *rest], [ex, ey, hz], 10 * ex.nbytes, earlier=steps[:1])


def jacobi2d(make: Maker) -> Job:
    n = make.size(8192, 128)
    a, b = make.rand(n * n), make.zeros(n * n)
    launches = [Launch(name, *plane(n), [int32(n), a, b]) for name in ("jacobi_sweep", "jacobi_copy")]
    return Job(launches, [a, b], 4 * a.nbytes)


def gramschmidt(make: Maker) -> Job:
    n = make.size(4096, 256)
    a, r, q = make.rand(n * n), make.zeros(n * n), make.rand(n * n, -0.02, 0.02)
    *earlier, last = [Launch("gramschmidt", *line(n), [int32(n), a, r, q, int32(k)]) for k in (16, 17)]
    return Job([last], [a, r], 2 * a.nbytes, earlier=earlier)


def lu(make: Maker) -> Job:
    n = make.size(8192, 128)
    a = make.rand(n * n)
    *earlier, last = [Launch("lu_update", *plane(n), [int32(n), a, int32(k)]) for k in (16, 17)]
    return Job([last], [a], 2 * a.nbytes, earlier=earlier)


def all_conv3d(make: Maker) -> Job:
    n = make.size(512, 32)
    a, b = make.rand(n**3), make.zeros(n**3)
    launches = [Launch("conv3d", *plane(n), [int32(n), a, b, int32(i)]) for i in range(1, n - 1)]
    return Job(launches, [b], 2 * a.nbytes)


def all_lu(make: Maker) -> Job:
    n = make.size(2048, 32)
    a = (make.rand((n, n)) + n * make.xp.eye(n, dtype="f")).ravel()
    steps = [
        [
            Launch("lu_row", *line(n), [int32(n), a, int32(k)]),
            Launch("lu_update", *plane(n), [int32(n), a, int32(k)]),
        ]
        for k in range(n)
    ]
    return Job([launch for step in steps for launch in step], [a])


JOBS = [
    gemm,
    syrk,
    syr2k,
    atax_rows,
    atax_cols,
    gesummv,
    covariance,
    conv2d,
    fdtd2d,
    jacobi2d,
    gramschmidt,
    lu,
]
MANY_LAUNCHES = [all_conv3d, all_lu]
