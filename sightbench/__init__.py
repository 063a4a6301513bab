"""Where does a vision model see as people do?"""
