"""The one table of old spellings. `run` and `test` restore them, and `scan` reports them."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from .calls import (
    asfarray,
    asscalar,
    fromstring,
    getargspec,
    getsize,
    in1d,
    load_json,
    load_yaml,
    reshape,
    sample,
    textsize,
)


class Spelling(NamedTuple):
    #: The import that brings it back.
    module: str
    #: Its dotted path inside that module.
    name: str
    #: What to write today. For "renamed", it is also the full path of the object.
    today: str
    #: The newest API level whose programs had it.
    last: str
    #: "renamed" and "removed" names are gone. A "changed" function is still there, but refuses an old way to
    #: call it. A "loaded" submodule was there without an import, because Paddle had imported it.
    kind: Literal["renamed", "removed", "changed", "loaded"] = "renamed"
    #: A "removed" function, or a "changed" one, which gets today's function as its first argument.
    function: Callable[..., object] | None = None
    #: A "changed" function that still has this parameter is left alone.
    keyword: str = ""

    @property
    def path(self) -> str:
        return f"{self.module}.{self.name}"

    def existed_at(self, level: str) -> bool:
        return level <= self.last


#: Paddle 2.6 still ran on Python 3.8, with the libraries of 2020. Paddle 3's programs were written for NumPy 1.
_PADDLE_2, _PADDLE_3 = "2.6", "3.3"
#: The newest level whose programs ship `_pb2` files from a protoc older than 3.19.
LAST_WITH_OLD_PROTOS = _PADDLE_3


def _renamed(module: str, last: str, home: str, names: str) -> list[Spelling]:
    """Each word is `old=new`, or a name that only moved to `home`."""
    pairs = (word.split("=") for word in names.split())
    return [Spelling(module, pair[0], f"{home}.{pair[-1]}", last) for pair in pairs]


def _loaded(package: str, names: str) -> list[Spelling]:
    return [
        Spelling(package, name, f"import {package}.{name}", _PADDLE_3, "loaded") for name in names.split()
    ]


def _removed(module: str, name: str, today: str, function: Callable[..., object]) -> Spelling:
    return Spelling(module, name, today, _PADDLE_2, "removed", function)


SPELLINGS: tuple[Spelling, ...] = (
    *_renamed("numpy", _PADDLE_2, "builtins", "bool int float complex object str long=int unicode=str"),
    *_renamed("numpy", _PADDLE_2, "numpy", "typeDict=sctypeDict"),
    *_renamed(
        "numpy",
        _PADDLE_3,
        "numpy",
        """Inf=inf Infinity=inf PINF=inf infty=inf NaN=nan NAN=nan alltrue=all sometrue=any product=prod
        cumproduct=cumprod round_=round bool8=bool_ float_=float64 complex_=complex128 int0=intp string_=bytes_
        unicode_=str_ mat=asmatrix row_stack=vstack trapz=trapezoid lib.pad=pad""",
    ),
    *_renamed("numpy", _PADDLE_3, "numpy.exceptions", "AxisError ComplexWarning VisibleDeprecationWarning"),
    Spelling("numpy", "math", "math", _PADDLE_3),
    Spelling("numpy", "warnings", "warnings", _PADDLE_2),
    Spelling("numpy", "NINF", "-numpy.inf", _PADDLE_3),
    _removed("numpy", "asscalar", "array.item()", asscalar),
    Spelling("numpy", "asfarray", "numpy.asarray(array, float)", _PADDLE_3, "removed", asfarray),
    Spelling("numpy", "in1d", "numpy.isin", _PADDLE_3, "removed", in1d),
    Spelling("numpy", "fromstring", "numpy.frombuffer, for bytes", _PADDLE_3, "changed", fromstring),
    Spelling("numpy", "reshape", "`shape` for `newshape`", _PADDLE_3, "changed", reshape, "newshape"),
    *_renamed("scipy.signal", _PADDLE_3, "scipy.signal.windows", "blackman hamming hann hanning=hann kaiser"),
    *_renamed("scipy.integrate", _PADDLE_3, "scipy.integrate", "simps=simpson trapz=trapezoid"),
    *_loaded("PIL", "Image ImageColor ImageEnhance ImageFilter ImageOps ImageStat"),
    *_renamed("PIL.Image", _PADDLE_2, "PIL.Image", "ANTIALIAS=LANCZOS LINEAR=BILINEAR CUBIC=BICUBIC"),
    _removed("PIL.ImageDraw", "ImageDraw.textsize", "textbbox", textsize),
    _removed("PIL.ImageFont", "FreeTypeFont.getsize", "getbbox", getsize),
    _removed("PIL.ImageFont", "ImageFont.getsize", "getbbox", getsize),
    Spelling("yaml", "load", "yaml.safe_load", _PADDLE_2, "changed", load_yaml),
    Spelling("yaml", "load_all", "yaml.safe_load_all", _PADDLE_2, "changed", load_yaml),
    *_renamed(
        "collections",
        _PADDLE_2,
        "collections.abc",
        """Awaitable Callable Collection Container Coroutine Generator Hashable ItemsView Iterable Iterator
        KeysView Mapping MappingView MutableMapping MutableSequence MutableSet Reversible Sequence Set Sized
        ValuesView""",
    ),
    *_renamed("base64", _PADDLE_2, "base64", "decodestring=decodebytes encodestring=encodebytes"),
    *_renamed("configparser", _PADDLE_3, "configparser", "SafeConfigParser=ConfigParser"),
    *_renamed("fractions", _PADDLE_2, "math", "gcd"),
    *_renamed("threading", _PADDLE_2, "threading", "Thread.isAlive=Thread.is_alive"),
    *_renamed("time", _PADDLE_2, "time", "clock=process_time"),
    *_loaded("distutils", "util"),
    *_loaded("logging", "handlers"),
    Spelling("inspect", "getargspec", "inspect.getfullargspec", _PADDLE_3, "removed", getargspec),
    Spelling("json", "loads", "no `encoding`", _PADDLE_2, "changed", load_json),
    Spelling("random", "sample", "a list in place of a set", _PADDLE_3, "changed", sample),
    *_renamed(
        "unittest.case",
        _PADDLE_3,
        "unittest.case.TestCase",
        """TestCase.assert_=assertTrue TestCase.assertAlmostEquals=assertAlmostEqual
        TestCase.assertEquals=assertEqual TestCase.assertNotAlmostEquals=assertNotAlmostEqual
        TestCase.assertNotEquals=assertNotEqual TestCase.assertNotRegexpMatches=assertNotRegex
        TestCase.assertRaisesRegexp=assertRaisesRegex TestCase.assertRegexpMatches=assertRegex
        TestCase.failIf=assertFalse TestCase.failUnless=assertTrue TestCase.failUnlessEqual=assertEqual
        TestCase.failUnlessRaises=assertRaises""",
    ),
)
