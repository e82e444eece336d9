"""Method B: an optimizer searches for DBSCAN's `eps` and `min_samples`."""

from swarmclust.density.classifier import TunedDBSCANClassifier as TunedDBSCANClassifier
from swarmclust.density.clusterer import TunedDBSCAN as TunedDBSCAN
from swarmclust.density.index import DBSCANIndex as DBSCANIndex
from swarmclust.density.terms import f_cd as f_cd
from swarmclust.density.terms import f_db as f_db
from swarmclust.density.terms import f_dbcv as f_dbcv
from swarmclust.density.terms import f_k as f_k
from swarmclust.density.terms import f_nk as f_nk
from swarmclust.density.terms import f_noise as f_noise
from swarmclust.density.terms import f_sil as f_sil
