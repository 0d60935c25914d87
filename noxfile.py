"""Checks: ``nox -j auto`` runs all but ``install``, ``nox -s newest -- -k selectors`` one of them.

Sessions that use one core run side by side. The tests use every core, so they run alone.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import nox

nox.needs_version = ">=2026.12.24"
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
RELEASES = {
    "0.1.0": "07f9be6",
    "0.2.0": "5e3afeb",
    "0.3.0": "67bfbaf",
    "0.4.0": "88aa04a",
    "0.5.0": "158477c",
}
STORE = Path("tests/release/store.py")
# The releases' models are kept outside the checkout, where a fresh clone finds them too.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hetens-releases")
CACHE_SECONDS = 7 * 24 * 3600  # how long it keeps what other versions of the libraries stored
REPORTS = "build/reports"
# Tests run one to a core, and start many interpreters, which saved byte code makes quick.
ENV = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
LIST_VERSIONS = """
import importlib.metadata, platform, sys
libraries = {found.name: found.version for found in importlib.metadata.distributions()}
del libraries["hetens"]
print(sys.version, platform.machine(), sorted(libraries.items()))
"""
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


@nox.session(python=find_python("3.13", "3.12"))
def environment(session: nox.Session) -> None:
    """Install the newest dependencies, and the tools of the sessions that share them."""
    session.install("-e", ".", "--group", "docs", "--group", "test")


@nox.session(python=False, requires=["environment"], allow_parallel=True)
def docs(session: nox.Session) -> None:
    """Build the manual and run the notebooks, with warnings as errors."""
    options = ["--fail-on-warning", "--fresh-env", "--quiet", *session.posargs]
    session.run(shared(session, "sphinx-build"), *options, "docs", "docs/_build/html", env=ENV)


@nox.session(allow_parallel=True)
def lint(session: nox.Session) -> None:
    """Run ruff on everything, and mypy on the package."""
    # In the shared environment mypy takes ten times as long, since it reads the optional libraries.
    session.install("-e", ".", "--group", "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")


@nox.session(python=False, requires=["environment"], allow_parallel=True)
@nox.parametrize("version", list(RELEASES), ids=list(RELEASES))
def store(session: nox.Session, version: str) -> None:
    """Store models with a release, unless the cache has them for these libraries."""
    folder = release_folders(session)[version]
    if folder.exists():
        session.log(f"Found in {folder}")
        return
    for other in set(CACHE.glob("*")) - {folder.parent}:
        with suppress(OSError):  # the next release's session may be deleting it too
            if time.time() - other.stat().st_mtime > CACHE_SECONDS:
                shutil.rmtree(other)
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The folder gets its name last, so that an interrupted run leaves nothing to be found.
    with TemporaryDirectory(dir=folder.parent) as scratch:
        archive, release = Path(scratch, "release.zip"), Path(scratch, "release")
        session.run("git", "archive", "-o", archive, RELEASES[version])
        shutil.unpack_archive(archive, release)
        env = ENV | {"PYTHONPATH": str(release)}
        session.run(shared(session, "python"), STORE, release, env=env)
        release.rename(folder)


@nox.session(python=False, requires=["store"])
def released(session: nox.Session) -> None:
    """Open what each release stores, and run its manual, with today's code."""
    folders = os.pathsep.join(map(str, release_folders(session).values()))
    run_tests(session, shared(session, "pytest"), "tests/release", HETENS_RELEASE=folders)


@nox.session(python=False, requires=["environment"])
def newest(session: nox.Session) -> None:
    """Test on the newest supported Python and dependencies."""
    run_tests(session, shared(session, "pytest"))


@nox.session(python=find_python("3.11", "3.12"))
def oldest(session: nox.Session) -> None:
    """Test on the oldest supported Python and dependencies."""
    # scikit-learn 1.8 gives its checks to pytest as a generator, which pytest 10 will refuse.
    session.install("-e", ".", "--group", "test", "pytest<10", *LOWEST)
    run_tests(session, "pytest")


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


def shared(session: nox.Session, program: str) -> Path:
    """Return the path of a program that the session ``environment`` installs."""
    scripts = "Scripts" if sys.platform == "win32" else "bin"
    return session.cache_dir.parent / "environment" / scripts / program


def release_folders(session: nox.Session) -> dict[str, Path]:
    """Return each release's place in the cache, named after all that its models depend on."""
    for commit in RELEASES.values():
        if subprocess.run(["git", "cat-file", "-e", commit], capture_output=True).returncode:
            session.skip(f"This checkout's history lacks {commit}. Run: git fetch --unshallow")
    versions = subprocess.check_output([shared(session, "python"), "-I", "-c", LIST_VERSIONS])
    key = hashlib.sha256(versions + STORE.read_bytes()).hexdigest()[:16]
    return {version: CACHE / key / f"{version}-{commit}" for version, commit in RELEASES.items()}


def run_tests(session: nox.Session, *command: str | Path, **env: str) -> None:
    # Each worker takes a run of neighbouring tests, so few fixtures are made twice.
    options = ["-q", "-n", "auto", "--dist=worksteal", f"--junitxml={REPORTS}/{session.name}.xml"]
    session.run(*command, *options, *session.posargs, env=ENV | env)
