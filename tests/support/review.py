"""A corpus small enough that the result of every edit can be written down by hand."""

import csv
import io

import openpyxl
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.corpora.importing.services import import_corpus
from annotation.models import Event, Pair
from disq import records
from disq.readers import CorpusContent

ARG1, ARG2 = "it rained, and the wind rose", "we stayed in, and we read all day"
RESULT, CONTRAST = "Contingency.Cause.Result", "Comparison.Contrast"


def small_corpus(name="small"):
    """Discourse 0 has four pairs, of which the judge accepts 0 and 3. The others have one each."""

    def discourse(number, arg1, arg2, sense, *pairs):
        made = tuple(
            records.Pair(n, records.Event(one), records.Event(two), salient)
            for n, (one, two, salient) in enumerate(pairs)
        )
        return records.Discourse(number, f"d{number}", arg1, arg2, sense, pairs=made)

    four = [
        ("it rained", "we stayed in", True),
        ("it rained", "we read", False),
        ("the wind rose", "we stayed in", False),
        ("the wind rose", "we read", True),
    ]
    discourses = (
        discourse(0, ARG1, ARG2, RESULT, *four),
        discourse(
            1,
            "Zoë left Łódź;\nAl stayed",
            "=Bo came",
            CONTRAST,
            ("Zoë left Łódź", "=Bo came", True),
        ),
        discourse(2, "Prices fell", "Wages rose", CONTRAST, ("Prices fell", "rose", False)),
    )
    return import_corpus(None, name, CorpusContent("csv", discourses))


def event_id(text):
    return Event.objects.live().get(text=text).pk


def pairs_of(corpus, state="live", number=0):
    pairs = Pair.objects.filter(discourse__corpus=corpus, discourse__number=number, state=state)
    return {pair.number: (pair.event1.text, pair.event2.text) for pair in pairs}


def state_of(corpus):
    """Every row that is not retired, with all that an edit can change."""
    return (
        set(corpus.discourses.current().values_list("pk", "state", "arg1", "arg2", "sense")),
        set(Event.objects.current().values_list("pk", "text")),
        set(Pair.objects.current().values_list("pk", "number", "state", "accepted")),
    )


class Sheet:
    """The exported rows: 0 to 3 are discourse 0, then one each for discourses 1 and 2."""

    def __init__(self, client, corpus):
        self.client, self.corpus = client, corpus
        content = b"".join(client.get(self.url("review-export")).streaming_content)
        self.rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))

    def url(self, name, *more):
        return reverse(name, args=[self.corpus.pk, *more])

    def as_csv(self, encoding="utf-8", **dialect):
        text = io.StringIO()
        writer = csv.DictWriter(text, list(self.rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(self.rows)
        return text.getvalue().encode(encoding, "replace")

    def as_xlsx(self):
        book, file = openpyxl.Workbook(), io.BytesIO()
        book.active.append(["Mended on Friday"])
        book.active.append([name.title() for name in self.rows[0]])
        for row in reversed(self.rows):
            book.active.append([float(v) if v.isdigit() else v or None for v in row.values()])
        book.save(file)
        return file.getvalue()

    def look(self, content=None, **options):
        file = SimpleUploadedFile("pairs.csv", content or self.as_csv())
        return self.client.post(self.url("review-sheet"), {"file": file, **options})

    def confirm(self, page=None):
        seal = (page or self.look()).context["seal"]
        return self.client.post(self.url("review-confirm"), {"seal": seal}, follow=True)
