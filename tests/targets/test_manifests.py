from pathlib import Path

import pytest

from tillproof.targets import dependencies, manifests

LOCK = '{"packages": {}}'


def read_by(folder, command, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text)
    (folder / "app.js").touch()
    read = manifests.read_by([command], folder, [Path(file.name) for file in folder.iterdir()])
    return read if read is None else sorted(map(str, read))


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("npm ci", {"package_json": "{}", "package-lock_json": LOCK}, ["package-lock.json", "package.json"]),
        ("npm ci", {"package_json": "{}", "package-lock_json": '{"packages": {"a": {"hasInstallScript": 1}}}'}, None),
        ("npm install", {"package_json": "{}"}, None),
        ("npm ci --ignore-scripts", {"package_json": '{"scripts": {"postinstall": "x"}}'}, ["package.json"]),
        ("npm ci", {"package_json": '{"scripts": {"postinstall": "x"}}', "package-lock_json": LOCK}, None),
        ("npm ci --ignore-scripts", {"package_json": '{"dependencies": {"own": "file:lib"}}'}, None),
        ("npm ci --ignore-scripts", {"package_json": '{"workspaces": ["a"]}'}, None),
        ("npm ci && npm run build", {"package_json": "{}"}, None),
        ("pip install -r r.txt", {"r_txt": "a==1  # why\n\nb[c]>=2; python_version<'4'"}, ["r.txt"]),
        ("python -m pip install -q gunicorn==1", {}, []),
        *(
            ("pip install -r r.txt", {"r_txt": line}, None)
            for line in ("-e .", "./lib", "-r b.txt", "a-1.whl", "a @ b")
        ),
        *((f"pip install {what}", {}, None) for what in (".", "-e .", "-r missing.txt", "--target x a", "a > log")),
    ],
)
def test_only_what_surely_reads_just_a_manifest_is_cached_by_it(tmp_path, command, files, expected):
    assert read_by(tmp_path, command, **files) == expected


@pytest.mark.parametrize(
    ("command", "is_known"),
    [
        *((one, True) for one in ("npm ci", "pnpm install --frozen-lockfile", "yarn", "yarn --immutable", "uv sync")),
        *((one, True) for one in ("cd api && poetry install --only main", "pip install -e '.[web]'")),
        *((one, False) for one in ("yarn build", "npm ci && make", "uv sync; ls", "pip install *.whl", "npm init")),
    ],
)
def test_only_a_package_managers_own_command_has_known_habits(tmp_path, command, is_known):
    assert (manifests.habits([command], tmp_path, []) is not None) == is_known


def test_each_language_has_its_own_dependency_files():
    names = ("vendor/a.js", "src/vendor/a.php", "composer.lock", "requirements.txt", "yarn.lock")
    owned = {
        adapter: [name for name in names if dependencies.owns(adapter, name)] for adapter in ("node", "python", "php")
    }
    assert owned == {"node": ["yarn.lock"], "python": ["requirements.txt"], "php": ["vendor/a.js", "composer.lock"]}


def test_a_manifest_may_change_in_all_but_its_dependencies():
    def listed(text):
        return dependencies.listed_in("pyproject.toml", f"[project]\n{text}".encode())

    assert (
        listed('name = "a"\ndependencies = ["x"]') == listed('dependencies = ["x"]') != listed('dependencies = ["y"]')
    )
