"""Backups that brain did not write as they are."""

import json
from zipfile import ZipFile


def rewritten(source, target, parts=None, **manifest):
    """A copy with right checksums, in which these parts and keys of the manifest are replaced."""
    with ZipFile(source) as old, ZipFile(target, "w") as new:
        content = {name: old.read(name) for name in old.namelist()}
        content["manifest.json"] = json.dumps(json.loads(content["manifest.json"]) | manifest)
        for name, value in (content | (parts or {})).items():
            if value is not None:
                new.writestr(name, value)
    return target
