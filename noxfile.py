"""Checks: ``nox`` runs all but ``install``, ``nox -s newest -- -k selectors`` one of them."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nox

nox.options.default_venv_backend = "uv"
nox.options.download_python = "never"

PROJECT = nox.project.load_toml("pyproject.toml")
EXTRAS = [item for extra in PROJECT["project"]["optional-dependencies"].values() for item in extra]
# The tests take XGBoost without its GPU code, where there is such a build.
XGBOOST = "xgboost" if sys.platform == "darwin" else "xgboost-cpu"
LOWEST = [
    requirement.replace(">=", "==").replace("xgboost", XGBOOST)
    for requirement in PROJECT["project"]["dependencies"] + EXTRAS
]
RELEASES = {"0.1.0": "07f9be6", "0.2.0": "5e3afeb", "0.3.0": "67bfbaf"}
# Tests run one to a core, and start many interpreters, which compiled byte code makes quick.
ENV = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "UV_COMPILE_BYTECODE": "1"}
# The data files are shipped, and each selector finds its libraries without any extra.
CHECK_INSTALLED = """
import pathlib, sys, hetens, numpy
package = pathlib.Path(hetens.__file__).parent
assert package.is_relative_to(sys.prefix), package
for name in ("py.typed", "selectors/_pyswarms_logging.yaml"):
    assert (package / name).is_file(), name
for name in hetens.__all__:
    getattr(hetens, name)
P = numpy.random.default_rng(0).random((60, 3))
for selector in hetens.selectors.SELECTORS.values():
    selector().fit(P, P.mean(axis=1) > 0.5)
"""


def find_python(*versions: str) -> str:
    """Return the first of these versions that runs here, else the Python that runs nox."""
    for version in versions:
        path = shutil.which(f"python{version}")
        if path and subprocess.run([path, "-c", ""], capture_output=True).returncode == 0:
            return path
    return sys.executable


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on everything, and mypy on the package."""
    session.install("-e", ".", "--group", "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")


@nox.session(python=find_python("3.11", "3.12"))
def oldest(session: nox.Session) -> None:
    """Test on the oldest supported Python and dependencies."""
    run_tests(session, *LOWEST)


@nox.session(python=find_python("3.13", "3.12"))
def newest(session: nox.Session) -> None:
    """Test on the newest supported Python and dependencies."""
    run_tests(session)


@nox.session(python=find_python("3.13", "3.12"))
def released(session: nox.Session) -> None:
    """Open what each release stores, and run its manual, with today's code."""
    for commit in RELEASES.values():
        if subprocess.run(["git", "cat-file", "-e", commit], capture_output=True).returncode:
            session.skip(f"This checkout's history lacks {commit}. Run: git fetch --unshallow")
    session.install("-e", ".", "--group", "test", env=ENV)
    for commit in RELEASES.values():
        with TemporaryDirectory() as folder:
            session.run("git", "archive", "-o", f"{folder}/release.zip", commit, external=True)
            shutil.unpack_archive(f"{folder}/release.zip", folder)
            store = "tests/release/store.py"
            session.run("python", store, folder, env=ENV | {"PYTHONPATH": folder})
            options = ["-q", "-n", "auto", "tests/release", *session.posargs]
            session.run("pytest", *options, env=ENV | {"HETENS_RELEASE": folder})


@nox.session(python=find_python("3.13", "3.12"))
def docs(session: nox.Session) -> None:
    """Build the manual and run the notebooks, with warnings as errors."""
    session.install("-e", ".", "--group", "docs", env=ENV)
    options = ["--fail-on-warning", "--fresh-env", "--quiet", *session.posargs]
    session.run("sphinx-build", *options, "docs", "docs/_build/html", env=ENV)


@nox.session(python=["3.11", "3.13"], default=False)
@nox.parametrize("source", ["wheel", "git"], ids=["wheel", "git"])
def install(session: nox.Session, source: str) -> None:
    """Install a wheel, or the last commit, without extras, and run the example elsewhere."""
    checkout = Path.cwd()
    with TemporaryDirectory() as folder, session.chdir(folder):
        if source == "wheel":
            session.run("uv", "build", "--quiet", "--out-dir", ".", checkout)
            session.install(*Path(folder).glob("*.whl"))
        else:
            session.install(f"git+{checkout.as_uri()}")
        Path("check.py").write_text(CHECK_INSTALLED)
        session.run("python", "check.py", env=ENV)
        session.run("python", shutil.copy(checkout / "examples/churn.py", "."), env=ENV)


def run_tests(session: nox.Session, *pins: str) -> None:
    session.install("-e", ".", "--group", "test", *pins, env=ENV)
    session.run("pytest", "-q", "-n", "auto", *session.posargs, env=ENV)
