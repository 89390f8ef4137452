from annotation.models.banks import Bank, BankDiscourse
from annotation.models.corpora import Corpus, Discourse, Event, Pair
from annotation.models.endpoints import Endpoint
from annotation.models.jobs import Chunk, Job, Queue, Worker
from annotation.models.people import AuditEntry, Role, User
from annotation.models.verdicts import Judge, Verdict

__all__ = [
    "AuditEntry",
    "Bank",
    "BankDiscourse",
    "Chunk",
    "Corpus",
    "Discourse",
    "Endpoint",
    "Event",
    "Job",
    "Judge",
    "Pair",
    "Queue",
    "Role",
    "User",
    "Verdict",
    "Worker",
]
