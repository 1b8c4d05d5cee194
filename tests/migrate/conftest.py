import pytest


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """`install(name, files)` puts a package that says it is built on Paddle on the path, as pip would."""

    def write(name, files, about="Summary: Built on PaddlePaddle"):
        site = tmp_path_factory.mktemp("site")
        record = {"METADATA": f"Name: {name}\n{about}\n", "top_level.txt": name}
        for folder, texts in ((site / name, files), (site / f"{name}-1.0.dist-info", record)):
            folder.mkdir()
            for file, text in texts.items():
                (folder / file).write_text(text)
        monkeypatch.syspath_prepend(site)

    return write
