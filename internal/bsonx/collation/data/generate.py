#!/usr/bin/env python3
"""Writes tables.zip from what ICU says about each locale. table.go and unicode.go give the layout.

    micromamba create -p DIR -c conda-forge icu=56.1
    LD_LIBRARY_PATH=DIR/lib python3 generate.py

MongoDB has ICU 57.1, which conda-forge lacks. 56.1 has the same Unicode version, and the same weights
but for NEW_RULES. TestPeerKeys compares the result with a mongod.
"""
import ctypes
import zipfile
from ctypes import byref, c_int, c_void_p

# The locales that mongod accepts. Each also has the variants in EVERYWHERE.
LOCALES = """
af am ar as az be bg bn bo bs bs_Cyrl ca chr cs cy da de de_AT dsb dz ee el en en_US en_US_POSIX eo es et fa fa_AF fi
fil fo fr fr_CA ga gl gu ha haw he hi hr hsb hu hy id ig is it ja ka kk kl km kn ko kok ky lb lkt ln lo lt lv mk ml mn
mr ms mt my nb ne nl nn om or pa pl ps pt ro ru se si sk sl smn sq sr sr_Latn sv sw ta te th to tr ug uk ur vi wae yi yo
zh zh_Hant zu""".split()
EVERYWHERE = "search eor"  # mongod also has "emoji", whose rules are in neither ICU 56 nor 58.
VARIANTS = {
    "ar": "compat", "bn": "traditional", "de": "phonebook", "de_AT": "phonebook", "es": "traditional",
    "fi": "traditional", "ja": "unihan", "kn": "traditional", "ko": "searchjl unihan", "ln": "phonetic",
    "si": "dictionary", "sv": "standard", "vi": "traditional",
    "zh": "standard stroke zhuyin unihan big5han gb2312han",
    "zh_Hant": "standard pinyin zhuyin unihan big5han gb2312han",
}
# The rules that ICU 57 added.
NEW_RULES = {"af": "&N<<<\u0149"}

# Values of ICU's enumerations.
BACKWARDS, ALTERNATE, CASE_FIRST, NORMALIZATION, STRENGTH = 0, 1, 2, 4, 5
DEFAULT, OFF, ON, SHIFTED, NON_IGNORABLE, UPPER_FIRST, QUATERNARY = -1, 16, 17, 20, 21, 25, 3
UNASSIGNED, PRIVATE_USE, SURROGATE, DECIMAL_DIGIT = 0, 17, 18, 9
HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)
VOICING_MARK = "\u3099"

library = ctypes.CDLL("libicui18n.so.56")
buffer = ctypes.create_string_buffer(1 << 22)


def icu(name, *args, returns=c_int, status=True):
    function = getattr(library, name + "_56")
    function.restype = returns
    error = c_int(0)
    result = function(*args, byref(error)) if status else function(*args)
    if error.value > 0:
        raise RuntimeError(f"{name}: error {error.value}")
    return c_void_p(result) if returns is c_void_p else result


def utf16(text):
    data = text.encode("utf-16-le")
    return data, len(data) // 2


def from_utf16(pointer, length):
    return ctypes.string_at(pointer, 2 * length).decode("utf-16-le")


def members(uset):
    found = set()
    start, end = c_int(), c_int()
    for i in range(icu("uset_getItemCount", uset, status=False)):
        length = icu("uset_getItem", uset, i, byref(start), byref(end), buffer, 256)
        found |= {from_utf16(buffer, length)} if length else set(map(chr, range(start.value, end.value + 1)))
    return found


class Collator:
    def __init__(self, locale):
        if locale in NEW_RULES:
            self.handle = icu("ucol_openRules", *utf16(NEW_RULES[locale]), DEFAULT, DEFAULT, None, returns=c_void_p)
        else:
            self.handle = icu("ucol_open", locale.encode(), returns=c_void_p)
        length = c_int()
        self.rules = from_utf16(icu("ucol_getRules", self.handle, byref(length), returns=c_void_p, status=False),
                                length.value)
        defaults = {"backwards": (BACKWARDS, ON), "shifted": (ALTERNATE, SHIFTED),
                    "upper": (CASE_FIRST, UPPER_FIRST), "normalization": (NORMALIZATION, ON)}
        self.defaults = [name for name, (attribute, value) in defaults.items()
                         if icu("ucol_getAttribute", self.handle, attribute) == value]
        for attribute, value in ((NORMALIZATION, OFF), (ALTERNATE, NON_IGNORABLE), (STRENGTH, QUATERNARY)):
            icu("ucol_setAttribute", self.handle, attribute, value)
        self.iterator = icu("ucol_openElements", self.handle, *utf16(""), returns=c_void_p)
        self.has_quaternaries = not self.key("\u30ab").endswith(b"\1")  # They set katakana apart in Japanese.

    def key(self, text):
        length = icu("ucol_getSortKey", self.handle, *utf16(text), buffer, 4096, status=False)
        return ctypes.string_at(buffer, length - 1)

    def elements(self, text):
        """Returns (primary, lower) pairs. ICU hands each out in halves, and without its quaternary bits."""
        icu("ucol_setText", self.iterator, *utf16(text))
        found = []
        while (half := icu("ucol_next", self.iterator, returns=ctypes.c_uint32)) != 0xFFFFFFFF:
            if half & 0xC0 == 0xC0:
                found[-1][0] |= half >> 16
                found[-1][1] |= (half & 0xFF00) << 8 | half & 0x3F
            elif half:
                found.append([half & 0xFFFF0000, (half & 0xFF00) << 16 | (half & 0xFF) << 8])
        if self.has_quaternaries:
            self.add_quaternaries(text, found)
        return [tuple(element) for element in found]

    def add_quaternaries(self, text, elements):
        at = 0
        for byte in self.key(text).split(b"\1")[3]:
            if byte > 0xFC:
                elements[at][1] |= (byte - 0xFC) << 6
                at += 1
            else:
                at += 0xFC - byte + 1  # a run of common weights

    def contractions(self, with_prefixes):
        uset = icu("uset_openEmpty", returns=c_void_p, status=False)
        icu("ucol_getContractionsAndExpansions", self.handle, uset, None, with_prefixes)
        return members(uset)

    def contexts(self):
        """Returns, for each character, the (prefix, suffix, elements) with which it maps to other elements."""
        plain, found = self.contractions(False), {}
        for text in sorted(self.contractions(True)):
            at = 0 if text in plain else len(text.rstrip(VOICING_MARK)) - 1
            elements = self.elements(text)[len(self.elements(text[:at])):]
            found.setdefault(text[at], []).append((text[:at], text[at + 1:], elements))
        for contexts in found.values():
            contexts.sort(key=lambda context: (-len(context[0]), context[0], -len(context[1])))
        return found

    def mappings(self, characters):
        contexts = self.contexts()
        return {c: (self.elements(c), contexts.get(c, []))
                for c in set(characters) | set(contexts) if ord(c) not in HANGUL_SYLLABLES}

    def tailored(self):
        return {text[0] for text in members(icu("ucol_getTailoredSet", self.handle, returns=c_void_p))}

    def reordering(self, mappings):
        """Returns where each range of primaries starts, and the lead byte that it has in a key."""
        if icu("ucol_getReorderCodes", self.handle, buffer, 256) == 0:
            return []
        samples = {0xFE000000: "\ue000"}
        for c, (elements, contexts) in mappings.items():
            for prefix, suffix, mapped in [("", "", elements)] + contexts:
                if mapped and mapped[0][0] and not prefix:
                    samples[mapped[0][0] & 0xFFFF0000] = c + suffix
        ranges, offset, previous = [], 0, 0
        for primary, text in sorted(samples.items()):
            shift = (self.key(text)[0] - (primary >> 24)) % 256
            if shift != offset:
                ranges.append((primary if primary >> 24 == previous >> 24 else primary & 0xFF000000, shift))
            offset, previous = shift, primary
        return ranges


class Writer:
    def __init__(self):
        self.data, self.primary = bytearray(), 0

    def numbers(self, *numbers):
        for n in numbers:
            while n >= 0x80:
                self.data.append(n & 0x7F | 0x80)
                n >>= 7
            self.data.append(n)

    def text(self, text):
        self.numbers(len(text), *map(ord, text))

    def elements(self, elements):
        self.numbers(len(elements))
        for primary, lower in elements:
            self.numbers((primary - self.primary) % (1 << 32), lower)
            self.primary = primary or self.primary


def table_file(mappings, reordering):
    out = Writer()
    out.numbers(len(reordering), *(n for pair in reordering for n in pair))
    out.numbers(len(mappings))
    previous = 0
    # In the order of weights, the large tables of Han characters compress best.
    for c, (elements, contexts) in sorted(mappings.items(), key=lambda item: (item[1][0], item[0])):
        out.numbers((ord(c) - previous) % (1 << 21))
        previous = ord(c)
        out.elements(elements)
        out.numbers(len(contexts))
        for prefix, suffix, mapped in contexts:
            out.text(prefix)
            out.text(suffix)
            out.elements(mapped)
    return bytes(out.data)


def unicode_file(root, mappings):
    nfd = icu("unorm2_getNFDInstance", returns=c_void_p)
    rows = []
    for c in sorted(mappings):
        length = icu("unorm2_getDecomposition", nfd, ord(c), buffer, 256)
        decomposition = from_utf16(buffer, length) if length > 0 else ""
        combining = icu("u_getCombiningClass", ord(c), returns=ctypes.c_uint8, status=False)
        digit = icu("u_charDigitValue", ord(c), status=False) + 1 if category(ord(c)) == DECIMAL_DIGIT else 0
        if decomposition or combining or digit:
            rows.append((c, combining, digit, decomposition))
    out = Writer()
    out.numbers(len(rows))
    for c, combining, digit, decomposition in rows:
        out.numbers(ord(c), combining, digit)
        out.text(decomposition)
    samples = {elements[0][0] >> 24: c for c, (elements, _) in mappings.items()
               if len(elements) == 1 and elements[0][0] & 0xFF0000}
    shared = [lead for lead, c in sorted(samples.items())
              if len(root.key(c + c).split(b"\1")[0]) < 2 * len(root.key(c).split(b"\1")[0])]
    out.numbers(len(shared), *shared)
    return bytes(out.data)


def category(code_point):
    return icu("u_charType", code_point, returns=ctypes.c_int8, status=False)


def locale_names():
    for locale in LOCALES:
        yield locale
        for variant in (VARIANTS.get(locale, "") + " " + EVERYWHERE).split():
            yield f"{locale}@collation={variant}"


def main():
    root = Collator("root")
    assigned = [chr(c) for c in range(0x110000) if category(c) not in (UNASSIGNED, PRIVATE_USE, SURROGATE)]
    base = root.mappings(assigned + ["\ufffe", "\uffff"])
    files = {"unicode": unicode_file(root, base), "root": table_file(base, [])}
    with_contexts = {c for c, (_, contexts) in base.items() if contexts}
    tables, lines = {"": "root"}, []
    for name in locale_names():
        collator = Collator(name)
        if collator.rules not in tables:
            own = {c: m for c, m in collator.mappings(collator.tailored() | with_contexts).items() if m != base.get(c)}
            tables[collator.rules] = name
            files[name] = table_file(own, collator.reordering(base | own))
        lines.append(" ".join([name, tables[collator.rules]] + collator.defaults) + "\n")
    files["locales"] = "".join(lines).encode()
    with zipfile.ZipFile("tables.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    main()
