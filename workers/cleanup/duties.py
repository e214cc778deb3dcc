from brain.bus.worker import route
from brain.schemas.continuity import CLEANUP, ERASE_ARCHIVED
from brain.workers.cleanup.archives import Archiver
from brain.workers.cleanup.expiry import Expiry
from brain.workers.duties import Duties, Services, every


def build(services: Services) -> Duties:
    archiver, expiry = Archiver(services), Expiry(services)
    return Duties(
        [route(CLEANUP, archiver.cleanup), route(ERASE_ARCHIVED, archiver.erase_archived)],
        cron=[
            every(10, expiry.drop_ended_sessions),
            every(3600, expiry.forget_old_calls),
            every(3600, expiry.drop_old_mail),
            every(3600, archiver.archive_abandoned),
        ],
    )
