"""An MkDocs hook that lets the pages link to files outside docs/, as they can in the repository.

Each such file or folder gets a page under source/, and CHANGELOG.md becomes changelog.md. A link
to a file that is missing is left alone, so that MkDocs reports it.
"""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

# The target of a relative link, without its anchor.
LINK = re.compile(r"(?<=\]\()(?![a-z]+:|/)[^)#\s]+")
LANGUAGES = {".py": "python", ".c": "c", ".h": "c", ".cpp": "cpp", ".hpp": "cpp", ".cl": "c"}
NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n"


def on_files(files: Files, config: Any) -> Files:
    site = _Site(files, config)
    for file in files.documentation_pages():
        path = Path(file.abs_src_path)
        file.content_string = site.relinked(file.content_string, path.parent, file.src_uri)
    for name in ("CHANGELOG.md", "README.md"):  # The README, so that its links are checked too.
        site.page_of(site.root / name)
    return files


class _Site:
    def __init__(self, files: Files, config: Any) -> None:
        self._files, self._config = files, config
        self._docs = Path(config.docs_dir).resolve()
        self.root = self._docs.parent

    def relinked(self, markdown: str, folder: Path, page: str) -> str:
        """The text of a file in `folder`, with links that work from `page` of the site."""

        def relink(link: re.Match[str]) -> str:
            target = (folder / link[0]).resolve()
            if not (target.exists() and target.is_relative_to(self.root)):
                return link[0]
            return Path(os.path.relpath(self.page_of(target), Path(page).parent)).as_posix()

        return LINK.sub(relink, markdown)

    def page_of(self, path: Path) -> str:
        """The page of the site that shows a file or folder. It is made if need be."""
        if path.is_relative_to(self._docs):
            return path.relative_to(self._docs).as_posix()
        name = path.relative_to(self.root).as_posix()
        # MkDocs passes over names that start with a dot.
        page = "changelog.md" if name == "CHANGELOG.md" else f"source/{name.replace('.', '-')}.md"
        if page not in self._files.src_uris:
            file = File.generated(self._config, page, content="")
            self._files.append(file)  # First, since the text may lead back here.
            text = self._markdown(path, name, page)
            file.content_string = NOT_SEARCHED * page.startswith("source/") + text
        return page

    def _markdown(self, path: Path, name: str, page: str) -> str:
        if path.is_dir():
            entries = sorted(each.name for each in path.glob("[!._]*"))
            listing = "".join(f"- [{entry}]({entry})\n" for entry in entries)
            return self.relinked(f"# {name}\n\n{listing}", path, page)
        if b"\0" in path.read_bytes():
            return f"# {name}\n\nThis is a binary file.\n"
        if path.suffix == ".md":
            return self.relinked(path.read_text(encoding="utf-8"), path.parent, page)
        language = LANGUAGES.get(path.suffix, "text")
        return f'# {name}\n\n````{language}\n--8<-- "{name}"\n````\n'
