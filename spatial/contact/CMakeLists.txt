lacuna_folder(contact
  broad_phase.cpp ccd.cpp closest.cpp contact.cpp contact_state.cpp detector.cpp near_pairs.cpp potentials.cpp
  solids.cpp surface.cpp sweep.cpp)
