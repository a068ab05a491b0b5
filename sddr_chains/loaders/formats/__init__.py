"""One module per format, in order of precedence."""

from . import arrays, cobaya, getdist

ON_DISK = (cobaya.FILES, getdist.FILES)
IN_MEMORY = (getdist.OBJECTS, arrays.OBJECTS)
