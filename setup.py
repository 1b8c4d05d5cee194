"""Package layout. The metadata is in pyproject.toml."""

from setuptools import find_packages, setup

# Another project owns the top-level name `kernels`, so that folder installs inside our package.
setup(
    packages=[*find_packages(include=["paddle_compat", "paddle_compat.*"]), "paddle_compat.kernels"],
    package_dir={"paddle_compat": "paddle_compat", "paddle_compat.kernels": "kernels"},
    package_data={"paddle_compat": ["py.typed", "**/*.txt", "**/*.gz", "**/*.h"]},
)
