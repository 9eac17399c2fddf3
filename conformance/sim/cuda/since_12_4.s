# The symbols that a driver has from CUDA 12.4 on. The stand-in exports them under other names, so
# that a libcuda.so.1 which is linked without this file lacks them.
.irp name, cuFuncLoad, cuFuncGetName, cuFuncGetParamInfo, cuModuleGetFunctionCount, cuModuleEnumerateFunctions
.globl \name
.type \name, @function
\name: jmp since_12_4_\name@PLT
.endr
