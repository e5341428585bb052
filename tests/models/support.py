"""A small corpus and HowNet, written for these tests."""

from corpus_tools.records import Record, dump
from tests.support import labelled

CASES = [
    labelled("1", "银行决定下调存款利率，降息明日生效。", "降息=下调+利率"),
    labelled("2", "受访的教练说，他很少接受电视采访。", "受访=接受+采访"),
    labelled("3", "队员们昨晚返杭，教练稍后回到杭州。", "返杭=回到+杭州"),
    labelled("4", "猪肉的价格上涨，肉价高，涨价快。", "肉价=猪肉+价格", "涨价=上涨+价格"),
    Record("5", "今天多云，午后有阵雨。"),
]

HOWNET = """\
降\tV\tBecomeLess|减少
降\tV\tsurrender|屈服
息\tN\tfund|资金,$earn|赚,commercial|商
下调\tV\tBecomeLess|减少,commercial|商
调\tV\tadjust|调整
利率\tN\tquantity|数量,rate|比率,$earn|赚,commercial|商
返\tV\tGoBack|返回
回到\tV\tGoBack|返回
采访\tV\t{investigate|调查:content={news|新闻:domain={media|媒体}}}
价\tN\tattribute|属性,price|价格
价格\tN\tattribute|属性,price|价格
"""


def write_corpus(folder, train=CASES, dev=CASES, test=CASES):
    for name, records in {"train": train, "dev": dev, "test": test}.items():
        dump(records, folder / f"{name}.jsonl")
    return folder


def write_config(path, **settings):
    values = {
        key: str(v).lower() if isinstance(v, bool) else repr(v) for key, v in settings.items()
    }
    path.write_text("".join(f"{key} = {value}\n" for key, value in values.items()))
    return path


def spans(records):
    return [sorted(triple.spans for triple in record.triples) for record in records]
