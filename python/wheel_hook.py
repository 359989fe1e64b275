"""Puts the command, its libraries and roctape.h in the wheel, laid out as in the tarball."""

import json
import os
import platform
import shutil
import subprocess
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def build_command(checkout: str) -> str:
    cargo = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(cargo, cwd=checkout, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return str(next(filter(None, (json.loads(line).get("executable") for line in reversed(messages)))))


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        command = os.environ.get("ROCTAPE_COMMAND") or build_command(self.root)
        # The command unpacks what it carries under the home folder.
        self.home = tempfile.mkdtemp()
        for flags, folder in [([], "lib"), (["--shim"], "lib"), (["--header"], "include")]:
            path = subprocess.check_output(
                [command, "library", *flags], env={"HOME": self.home}, text=True
            ).strip()
            build_data["shared_data"][path] = f"{folder}/{os.path.basename(path)}"
        build_data["shared_data"][command] = "bin/roctape"
        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-manylinux_{glibc}_{platform.machine()}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.home)
