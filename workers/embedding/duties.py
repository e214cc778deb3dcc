import asyncio

from brain.bus.worker import BellWorker, route
from brain.schemas.embedding import EMBED, RERANK
from brain.schemas.health import LOADING_MODEL
from brain.workers.duties import Duties, Services
from brain.workers.embedding.backlog import Backlog
from brain.workers.embedding.queries import Queries
from brain.workers.embedding.shelf import Shelf


def build(services: Services) -> Duties:
    shelf = Shelf(services)
    queries = Queries(shelf, services.settings.embedding_threads)
    backlog = Backlog(services, shelf, queries.none_waiting)

    async def background(worker: BellWorker) -> None:
        await asyncio.gather(shelf.keep_stocked(worker), backlog.drain())

    routes = [route(EMBED, queries.embed), route(RERANK, queries.rerank)]
    return Duties(routes, background=background, first_activity=LOADING_MODEL)
