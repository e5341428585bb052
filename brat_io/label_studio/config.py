"""The labelling config, and the names of its controls."""

from brat_io.drawing import names
from corpus_tools.concepts import LABELS, NOT_ELLIPTICAL

LABEL_CONTROL = "label"
TEXT_CONTROL = "text"
CERTAINTY_CONTROL = "certainty"
CONCEPT_CONTROL = "concept"
CONCEPT_CHOICES_CONTROL = "stands_for"
DOUBTFUL_CHOICE, SURE_CHOICE = "doubtful", "sure"
# With Shift, for NOT_ELLIPTICAL and then each label.
_CONCEPT_KEYS = "ntpaocxmyzlfvrhubegi"
# Arrows and their names need room between the lines. The text inherits no size from its View.
_TEXT_STYLE = ".lsf-richtext .lsf-htx-richtext { font-size: 18px; line-height: 3.2; }"


def labelling_config(ellipses: bool = False) -> str:
    """The project's XML. With `ellipses`, quantity phrases can be labelled as well as triples.

    Every choice has its own hotkey, because the editor would otherwise give it a digit.
    """
    labels = [(names.FUSION, "#d9480f"), (names.SEPARATION, "#1c7ed6")]
    relations = [names.FIRST, names.SECOND]
    per_region = f'toName="{TEXT_CONTROL}" perRegion="true" whenTagName="{LABEL_CONTROL}"'
    concept = []
    if ellipses:
        labels += [(names.QUANTITY, "#2f9e44"), (names.ANTECEDENT, "#9c36b5")]
        relations.append(names.REFERS)
        concept = _concept_controls(f'{per_region} whenLabelValue="{names.QUANTITY}"')
    lines = [
        "<View>",
        "  <Relations>",
        *(f'    <Relation value="{relation}"/>' for relation in relations),
        "  </Relations>",
        f'  <Labels name="{LABEL_CONTROL}" toName="{TEXT_CONTROL}">',
        *(
            f'    <Label value="{label}" background="{colour}" hotkey="{key}"/>'
            for key, (label, colour) in enumerate(labels, 1)
        ),
        "  </Labels>",
        f"  <Style>{_TEXT_STYLE}</Style>",
        '  <View style="padding-top: 2em">',
        f'    <Text name="{TEXT_CONTROL}" value="$text" granularity="symbol"/>',
        "  </View>",
        f'  <Choices name="{CERTAINTY_CONTROL}" {per_region} whenLabelValue="{names.FUSION}"'
        ' choice="single-radio" showInline="true">',
        f'    <Choice value="{SURE_CHOICE}" hotkey="shift+s"/>',
        f'    <Choice value="{DOUBTFUL_CHOICE}" hotkey="shift+d"/>',
        "  </Choices>",
        *concept,
        "</View>",
    ]
    return "\n".join(lines) + "\n"


def _concept_controls(per_phrase: str) -> list[str]:
    """The guidelines' labels to choose from, and a box for any other concept, such as CAMR's."""
    choices = zip((NOT_ELLIPTICAL, *LABELS), _CONCEPT_KEYS, strict=True)
    return [
        f'  <Choices name="{CONCEPT_CHOICES_CONTROL}" {per_phrase}'
        ' choice="single-radio" showInline="true">',
        *(f'    <Choice value="{choice}" hotkey="shift+{key}"/>' for choice, key in choices),
        "  </Choices>",
        f'  <TextArea name="{CONCEPT_CONTROL}" {per_phrase}'
        ' rows="1" maxSubmissions="1" editable="true"'
        ' placeholder="Another concept, if none is chosen above"/>',
    ]
