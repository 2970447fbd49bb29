"""The release of CUDA's libraries."""

from kopt.cuda.support import is_supported_version, runtime_version

get_version = runtime_version


class Runtime:
    get_version = staticmethod(runtime_version)
    is_supported_version = staticmethod(is_supported_version)


runtime = Runtime()
