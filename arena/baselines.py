from arena.players import Player, NetworkPlayer
import numpy as np
from bot.features import FEATURE_NAMES as F
w=np.zeros(len(F),np.float32)
for k,v in dict(build=9,make_worker=2,study=1,move=-.1,transfer=-5,pillage=-5,mines=1,own_tile=-.5,site=.3,wood_step=.3,starves=-9).items(): w[F.index(k)]=v
def built_in_player(name): return NetworkPlayer(lambda r: r@w)
