from .adapters.batches import collate as collate
from .api import backbone as backbone
from .api import compare as compare
from .api import load_dataset as load_dataset
from .api import load_metric as load_metric
from .api import load_model as load_model
from .api import load_submission as load_submission
from .api import methods as methods
from .api import plot as plot
from .api import run as run
from .api import save_eval_results as save_eval_results
from .api import score as score
from .api import table as table
from .core.errors import SightbenchError as SightbenchError
from .core.errors import SightbenchWarning as SightbenchWarning
from .core.result import Result as Result
from .core.stats import Score as Score
from .core.submission import Submission as Submission
from .report.card import ReportCard as ReportCard
from .report.comparison import Comparison as Comparison
from .report.tables import save_table as save_table
from .runner.evaluation import evaluate as evaluate
from .runner.study import study as study

__version__: str
