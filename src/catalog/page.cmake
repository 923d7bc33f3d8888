# The report's parts go into the library.
foreach(part html css js)
  embed_file(${CMAKE_CURRENT_LIST_DIR}/page.${part} catalog_page_${part}.inc)
endforeach()
