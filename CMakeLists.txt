cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(LungSeg)

#-----------------------------------------------------------------------------
# Extension meta-information
# PLACEHOLDER: the project has no public address yet. Replace it here and in Resources/LungSeg.json.
set(EXTENSION_HOMEPAGE "https://example.invalid/LungSeg")
set(EXTENSION_CONTRIBUTORS "The LungSeg project")
set(EXTENSION_DESCRIPTION "Segments normal and diseased lungs in chest CT on a CPU. Doubtful regions are listed for a quick review, and corrections can train the next model. For research use.")
set(EXTENSION_ICONURL "${EXTENSION_HOMEPAGE}/raw/main/Resources/LungSeg.png")
set(EXTENSION_SCREENSHOTURLS "${EXTENSION_HOMEPAGE}/raw/main/Resources/Screenshots/LungFusionSeg.png")
set(EXTENSION_DEPENDS "NA")

#-----------------------------------------------------------------------------
# Extension dependencies
find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

#-----------------------------------------------------------------------------
# The engine is installed beside the modules, where both can import it.
file(GLOB_RECURSE ENGINE_FILES CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "lungseg/*")
list(FILTER ENGINE_FILES EXCLUDE REGEX "/(__pycache__/|\\.)")
set(ENGINE_SCRIPTS ${ENGINE_FILES})
list(FILTER ENGINE_SCRIPTS INCLUDE REGEX "\\.py$")
set(ENGINE_RESOURCES ${ENGINE_FILES})
list(FILTER ENGINE_RESOURCES EXCLUDE REGEX "\\.py$")

slicerMacroBuildScriptedModule(
  NAME LungSegEngine
  SCRIPTS ${ENGINE_SCRIPTS}
  RESOURCES ${ENGINE_RESOURCES} pyproject.toml # names the Python packages to install on first use
  )

#-----------------------------------------------------------------------------
# Extension modules
add_subdirectory(LungFusionSeg)
add_subdirectory(LungPLS)
## NEXT_MODULE

#-----------------------------------------------------------------------------
include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
