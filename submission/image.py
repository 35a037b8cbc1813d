"""What could be imported on the competition's image, and a way to hold a bot to that.

`check` copies this file to `sitecustomize.py`, so it runs first in every Python that a bot starts,
from 3.7 on. It therefore imports nothing of the kit.
"""

from __future__ import annotations

import itertools
import os
import sys
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from typing import Any

_PACKAGES = """
    Cython IPython PIL absl aiohttp albumentations allennlp altair annoy appdirs astropy attr
    autograd bayes_opt bokeh boto3 bottleneck cachetools catalyst catboost category_encoders certifi
    cffi chardet click cloudpickle cmaes colorama colorlog cryptography cv2 cvxpy cycler cython
    cytoolz dask datatable dateutil deap decorator deprecated dill distributed distutils dlib emoji
    fastai fastcore fastprogress featuretools filelock flask flatbuffers flax fsspec funcy future
    gast gensim geopandas git gluoncv google graphviz grpc gym h2o h5py hmmlearn humanize hyperopt
    hypothesis idna ignite igraph imageio imblearn imgaug importlib_metadata ipywidgets jax jaxlib
    jinja2 joblib json5 jsonpickle jsonschema kaggle kaggle_environments keras keras_preprocessing
    keras_tuner kiwisolver kornia librosa lightgbm line_profiler llvmlite lxml markdown markupsafe
    matplotlib memory_profiler mlxtend mmh3 mock mpl_toolkits mpmath msgpack msgpack_numpy
    multipledispatch multiprocess munch mxnet mypy_extensions networkx nltk nnabla numba numexpr
    numpy onnx opt_einsum optuna ortools osqp overrides packaging pandas past pathos patsy pip
    pkg_resources plotly prettytable psutil pyarrow pybind11 pydash pydot pyglet pygments pylab
    pymc3 pyparsing pyrsistent pytest pytorch_lightning pytz pywt pyximport ray redis regex requests
    rtree scipy seaborn sentencepiece setuptools shap shapely simplejson six skimage sklearn skopt
    sortedcontainers spacy sqlalchemy statsmodels stopit sympy tables tabulate tblib tenacity
    tensorboard tensorboardX tensorflow tensorflow_addons tensorflow_datasets tensorflow_estimator
    tensorflow_hub tensorflow_probability tensorpack termcolor theano threadpoolctl tokenizers toml
    toolz torch torchaudio torchmetrics torchtext torchvision tornado tqdm traitlets transformers
    tree trueskill typeguard typing_extensions typing_inspect umap urllib3 wandb werkzeug wheel
    wrapt xarray xgboost yacs yaml zipp zmq
"""
ON_IMAGE = frozenset(_PACKAGES.split())
"""Import names on Kaggle's Python image of 2021: those that a bot might want, not all."""
NEWER_THAN_37 = frozenset(("annotationlib", "compression", "graphlib", "tomllib", "zoneinfo"))
_MACHINERY = ("importlib", "_frozen_importlib", "_frozen_importlib_external")


class ImportFilter:
    """Wraps an import finder. For the bot's own code, it finds only what Kaggle would.

    An installed package still gets whatever it needs: its version on the image had other needs.
    """

    def __init__(self, finder: Any, installed: list[str], scratch: str) -> None:
        self._finder, self._installed, self._scratch = finder, installed, scratch
        self._standard = list(itertools.takewhile(lambda p: "-packages" not in p, installed))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is not None or name in ON_IMAGE or not self._is_the_bots(_importer()):
            return self._finder.find_spec(name, path, target)
        if self._finder is not PathFinder:
            return None
        return PathFinder.find_spec(name, [p for p in sys.path if self._may_hold(p, name)])

    def _may_hold(self, place: str, name: str) -> bool:
        if place not in self._installed:
            return os.path.realpath(place).startswith(self._scratch)
        return place in self._standard and name not in NEWER_THAN_37

    def _is_the_bots(self, file: str) -> bool:
        return not file.startswith(("<frozen", *self._installed))


def _importer() -> str:
    """The file whose code is importing."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _MACHINERY:
        frame = frame.f_back
    return frame.f_code.co_filename


if __name__ == "sitecustomize":
    # This copy lies two folders down in the temporary folder, where a bot may unpack wheels.
    _scratch = os.path.realpath(os.path.join(__file__, "..", "..", ".."))
    _installed = [place for place in sys.path if place]
    sys.meta_path[:] = [
        finder
        if finder in (BuiltinImporter, FrozenImporter)
        else ImportFilter(finder, _installed, _scratch)
        for finder in sys.meta_path
    ]
