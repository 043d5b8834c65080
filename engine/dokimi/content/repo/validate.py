"""Whether a repository's manifest and guidance are true of its tree."""

import re
from collections.abc import Iterator

from dokimi.content.repo.manifest import Manifest, matches
from dokimi.content.repo.references import Finding, References
from dokimi.content.repo.tasks import Task, task_folders
from dokimi.content.repo.tree import KNOWN, Repository
from dokimi.core.errors import BadInput

_BUILD_FILES = {
    "bazel": ("**/BUILD", "**/BUILD.bazel", "**/MODULE.bazel", "**/WORKSPACE*"),
    "make": ("**/*akefile", "**/*.mk"),
    "cmake": ("**/CMakeLists.txt",),
    "pytest": ("**/test_*.py", "**/*_test.py", "**/conftest.py"),
    "pre-commit": (".pre-commit-config.yaml",),
}


def validate(repo: Repository) -> Iterator[Finding]:
    """Raises `BadInput` for a file that cannot be read as its format."""
    manifest = repo.manifest
    if manifest:
        yield from _manifest(repo, manifest)
        yield from _tasks(repo, manifest)
    files = repo.matching((*manifest.guidance.globs, *manifest.guidance.also_scan) if manifest else KNOWN)
    if not files and not manifest:
        yield Finding("error", "guidance", ".", "there is no guidance file, such as AGENTS.md or CLAUDE.md.")
    for path in files:
        sound = repo.is_file(path)
        yield _check(sound, "guidance", path, path, "is a link that leads nowhere, or out of the tree.")
    files += (path for path, lead in repo.imported.items() if lead in files and path.endswith(".md"))
    references = References(repo)
    for path in dict.fromkeys(repo.real(path) or path for path in files if repo.is_file(path)):
        yield from references.check(path)


def _check(holds: object, kind: str, place: str, name: str, problem: str) -> Finding:
    return Finding("ok", kind, place, name) if holds else Finding("error", kind, place, f"{name} {problem}")


def _manifest(repo: Repository, manifest: Manifest) -> Iterator[Finding]:
    place = repo.manifest_path
    for glob in (*manifest.guidance.globs, *manifest.guidance.also_scan):
        yield _check(repo.matching([glob]), "manifest", place, glob, "matches no file.")
    for path in repo.guidance:
        if not matches(path, *manifest.guidance.globs):
            yield Finding("warning", "manifest", place, f"agents load {path}, and guidance.globs does not list it.")
    dockerfile = manifest.image.dockerfile if manifest.image else None
    named = [manifest.eval_dir, manifest.tasks, manifest.explore_tasks, dockerfile]
    for _, command in manifest.entry_points or ():
        scripts = re.findall(r"\{eval_dir\}[\"']?/([\w./-]+)(?![\w./-]*[{*$])", command or "")
        named += (f"{manifest.eval_dir}/{script}" for script in scripts)
    for path in filter(None, named):
        yield _check(repo.inside(path).exists(), "manifest", place, path, "does not exist.")
    for system in manifest.build_systems:
        yield _check(repo.matching(_BUILD_FILES[system]), "manifest", place, system, "has no file in this tree.")


def _tasks(repo: Repository, manifest: Manifest) -> Iterator[Finding]:
    folders = task_folders(repo)
    if manifest.tasks and not folders:
        yield Finding("error", "task", manifest.tasks, "there is no ID/task.json here.")
    for folder in folders:
        task = Task.read(repo, folder)
        if len(task.spec.base) < 40:
            yield Finding("warning", "task", folder, "a short base may become ambiguous. Give all 40 digits.")
        try:
            task.base(repo, fetch=False)
            yield Finding("ok", "task", folder, task.spec.id)
        except BadInput as error:
            elsewhere = " A run will look in source.url." if manifest.source else ""
            yield Finding("warning" if elsewhere else "error", "task", folder, f"base: {error.args[-1]}{elsewhere}")
