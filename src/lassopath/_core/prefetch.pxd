# A hint that memory will soon be read.
cdef extern from *:
    """
    #if defined(__GNUC__)
    #define prefetch(place) __builtin_prefetch(place)
    #else
    #define prefetch(place)
    #endif
    """
    void prefetch(const void* place) nogil
