"""Quantity phrases: a numeral and a classifier, without the 约, 近, 第 or 这 before them."""

import re

from corpus_tools.records import Span

# Classifiers that count things. Units (元, 吨, 天) and counts of actions (次, 遍) omit no noun.
CLASSIFIERS = (
    "个名位例家所座处户间栋幢套辆架艘台部列只头匹尾羽条株棵朵项件起宗桩笔单场局盘种类款样批组对双群"
    "支枚颗粒块片张份本册篇首幅封集卷则句段节堂门道根把顶盏尊面扇口席剂针"
    "碗杯瓶罐桶箱袋包盒盆筐束串"
)

_ARABIC = r"(?:\d{1,3}(?:,\d{3}){1,4}|[０-９]{1,3}(?:，[０-９]{3}){1,4}|\d{1,15})(?:[.．·]\d{1,6})?"
_CHINESE = "[零〇○一二两兩三四五六七八九十百千万萬亿億几幾廿卅]"
_NUMERAL = (
    rf"(?<!\d){_ARABIC}[多余餘来]?[十百千万萬亿億]{{0,3}}[多余餘]?"
    rf"|(?:[数數](?=[十百千万萬亿億]))?{_CHINESE}{{1,20}}(?:[点·]{_CHINESE}{{1,6}}(?<=[万亿]))?"
    r"(?:[多余餘来][万萬亿億]?)?"
    r"|若干|[多数半]"
)
# The classifier begins a unit or another word, so there is nothing to decide.
_UNITS = "个多?半?(?:月|小时|钟头|星期|世纪|百分点)|部分|部门|面积|集团|集体|位数|口气|条龙|把手"
_PHRASE = re.compile(rf"(?:{_NUMERAL}) ?(?!{_UNITS})[{CLASSIFIERS}]")
# 多, 数 and 半 are numerals only where they do not end another word.
_ENDS_A_WORD = re.compile("[许很众更最较诸增太繁居不过至]多|[多少总人指系次参函倍分基户家场件]数")


def find_phrases(text: str) -> list[Span]:
    """Every quantity phrase, elliptical or not.

    >>> text = "约２０余家房企排队3个月，十几家退出，多家观望。"
    >>> [span.of(text) for span in find_phrases(text)]
    ['２０余家', '十几家', '多家']
    """
    return [
        Span(*found.span())
        for found in _PHRASE.finditer(text)
        if not (len(found[0]) == 2 and _ENDS_A_WORD.match(text, max(found.start() - 1, 0)))
    ]
