"""The names that scripts/make-wheel gives. scripts/try-install installs a real wheel."""

import runpy
import sys
import unittest
from pathlib import Path


@unittest.skipIf(sys.version_info < (3, 11), "making a wheel needs Python 3.11")
class Names(unittest.TestCase):
    def setUp(self):
        self.script = runpy.run_path(Path(__file__).parents[2] / "scripts/make-wheel")

    def test_versions(self):
        for release, want in {
            "v1.2.3": "1.2.3",
            "1.02": "1.2",
            "v2": "2",
            "v1.2.3-rc.1": "1.2.3rc1",
            "v1.2.3-beta": "1.2.3b0",
            "v1.2.3-4-gabc1234-dirty": "1.2.3+4.gabc1234.dirty",
            "v1.2.3-rc1-4-gabc1234": "1.2.3rc1+4.gabc1234",
            "v0.0.0-try": "0.0.0+try",
            "v1.0.0-bugfix": "1.0.0+bugfix",
            "796b14f": "0.0.0+796b14f",
            "7961234": "0.0.0+7961234",
        }.items():
            self.assertEqual(self.script["python_version"](release), want)

    def test_platforms(self):
        for headers, want in {
            "NEEDED libc.so.6 GLIBC_2.4 GLIBC_2.34 GLIBC_2.2.5 GLIBCXX_3.4.22": "manylinux_2_34_x86_64",
            "NEEDED libstdc++.so.6 GLIBC_2.34 GLIBCXX_3.4.30": "manylinux_2_35_x86_64",
            "GLIBC_2.38 GLIBCXX_3.4.99": "linux_x86_64",
            "NEEDED libssl.so.3 GLIBC_2.34": "linux_x86_64",
            "NEEDED libc.musl-x86_64.so.1": "linux_x86_64",
        }.items():
            self.assertEqual(self.script["linux_tag"](headers, "x86_64"), want)
