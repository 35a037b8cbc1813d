"""Makes the network that the settings name."""

from luxkit.trainer.networks.board import BoardNetwork
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.networks.rows import RowNetwork
from luxkit.trainer.settings import Settings

NETWORKS: dict[str, type[Network]] = {"rows": RowNetwork, "board": BoardNetwork}


def new_network(settings: Settings) -> Network:
    return NETWORKS[settings.network](settings)
